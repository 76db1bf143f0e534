"""The console, in Chromium, against the real binary."""

import base64
import json
import random
import re
import subprocess
from urllib.parse import quote

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.accuracy import real
from tests.harness import contract
from tests.harness.server import read_csv, simulate, until
from tests.http.common import ENDLESS, QUICK, ROLES, as_csv

TOKEN, READ_TOKEN = "write-" + "w" * 20, "read-" + "r" * 20


def assert_shows(text, *values):
    """The text's last numbers are these, each to the digits that it shows."""
    found = re.findall(r"-?\d[\d,]*(?:\.\d+)?", text.replace("95%", ""))[-len(values) :]
    for shown, value in zip(found, values, strict=True):
        half_step = 0.5001 * 10 ** -len(shown.partition(".")[2])
        assert float(shown.replace(",", "")) == pytest.approx(value, abs=half_step), text


def assert_figures(cells, figures, factor=1):
    assert len(cells) == len(figures) > 0
    for row, figure in zip(cells, figures):
        assert_shows(
            " ".join(row), *(factor * figure[k] for k in ("estimate", "ci_low", "ci_high"))
        )


def take_refusals(browser, status):
    """Chromium logs every refused request, whatever the page makes of it."""
    complaints = browser.complaints()
    assert complaints and all(f"status of {status}" in text for text in complaints), complaints


def upload(browser, server, path, content):
    path.write_bytes(content)
    browser.open(server.url)
    browser.find("input[type=file]").send_keys(str(path))


def train(browser):
    """Gives the API's address of the model that the page ends on."""
    browser.wait_for("Ready")
    browser.settle()
    browser.click("Train")
    browser.find(".sentence")
    browser.settle()
    return "/v1/models/" + re.search(r"#/models/(\w+)", browser.driver.current_url)[1]


def address_of(server, model):
    return server.url + "/#" + model.removeprefix("/v1")


def test_from_a_file_to_the_numbers_that_the_api_gives(browser, server, tmp_path):
    if real.is_available():
        question = real.QUESTIONS["cattaneo2"]
        table, names = real.read(question.file), question.covariates.split()
        treatment, outcome, cost = question.treatment, question.outcome, -230
    else:
        table, names = simulate("measured", 2000), [f"c{i}" for i in range(1, 9)]
        treatment, outcome, cost = "w", "y", 3
    upload(browser, server, tmp_path / "table.csv", table)
    browser.wait_for(f"{len(table.splitlines()) - 1:,} rows")
    browser.choose("Treatment", treatment)
    browser.choose("Outcome", outcome)
    browser.wait_for("No covariates", ".verdict")
    for name in names:
        browser.choose(f"Role of {name}", "Confounder")
    assert f"{len(names)} columns" in browser.find(".graph").get_attribute("aria-label")
    model = train(browser)

    ate = server.get(model + "/ate")
    sentence = browser.text(".sentence")
    assert treatment in sentence and outcome in sentence
    assert ("lowers" if ate["estimate"] < 0 else "raises") in sentence
    assert_figures([[sentence]], [ate])
    assert all(text in browser.text(".headline") for text in ate["assumptions"])
    assert_figures(browser.table("Cross-checks"), [ate, *ate["cross_checks"]])
    browser.choose("Group by", names[0])
    browser.enter(f"Cost of a treatment ({outcome})", str(cost))
    browser.settle()
    browser.open(browser.driver.current_url)  # the address holds both choices
    assert_figures(
        browser.table("Subgroups"), server.get(f"{model}/subgroups?by={names[0]}")["data"]
    )
    rules = server.get(f"{model}/policy?cost={cost}")["data"]
    assert [row[0] for row in browser.table("Rules")] == [rule["rule"] for rule in rules]
    assert_figures(
        browser.table("Value of the rules"), server.get(f"{model}/policy/value?cost={cost}")["data"]
    )
    (limits,) = server.get(model + "/sensitivity")["data"]
    assert_shows(
        re.search(r"have to explain \S+", browser.text())[0], 100 * limits["robustness_value"]
    )
    plotted = browser.run(
        "return Chart.getChart(document.querySelector('canvas')).data.datasets[1].data"
    )
    assert plotted[0] == [ate["ci_low"], ate["ci_high"]]

    row = {name: read_csv(table)[0][name] for name in names}
    for name, value in row.items():
        browser.control(name).send_keys(Keys.CONTROL, "a", Keys.NULL, value)
    browser.click("Predict")
    (answer,) = server.call("POST", model + "/predict", {"rows": [row]}).json["data"]
    assert_figures(
        [[browser.find(".answer").text.split(":")[0]]], [{**answer, "estimate": answer["cate"]}]
    )
    browser.click("Download each row's effect")
    assert browser.downloaded("-cate.csv") == server.cate_csv(model)


def test_the_example_runs_by_keyboard_alone_and_its_commands_run_too(browser, server):
    def tab_to(name):
        for _ in range(60):
            ActionChains(browser.driver).send_keys(Keys.TAB).perform()
            if browser.driver.switch_to.active_element.text == name:
                return ActionChains(browser.driver).send_keys(Keys.ENTER).perform()
        raise AssertionError(f"Tab never reached {name}")

    browser.open(server.url)
    tab_to("Use the simulated example")
    browser.wait_for("Ready")
    tab_to("Train")
    browser.wait_for("On average")
    browser.settle()
    assert float(browser.text(".sentence strong")) == pytest.approx(3, abs=0.3)
    assert "The variation is real" in browser.text()
    tab_to("The same by curl")
    commands = browser.text(".commands pre").splitlines()
    assert len(commands) > 10
    for command in commands:
        subprocess.run(command + " --noproxy '*' -sSf -o /dev/null", shell=True, check=True)
    pdf = base64.b64decode(browser.driver.print_page())
    assert 1 < len(re.findall(rb"/Type\s*/Page\b", pdf)) <= 4


def test_names_full_of_markup_stay_text(browser, server, tmp_path):
    names = [
        "<img src=x onerror=window.broken=1>",
        "</option><script>window.broken=1</script>",
        "a/b~c&amp;'$(x)' #?%zz",
        "__proto__",
    ]
    levels = ["<b id=planted>yes</b>", "<svg onload=window.broken=1>"]
    draw, rows = random.Random(1), []
    for _ in range(600):
        w, group = draw.randrange(2), draw.randrange(2)
        cells = levels[w], 4 * w * group + draw.gauss(0, 1), levels[group], draw.gauss(0, 1)
        rows.append(dict(zip(names, cells)))
    upload(browser, server, tmp_path / "<i id=planted>.csv", as_csv(rows))
    browser.choose("Treatment", names[0])
    browser.choose("Treated means", levels[1])
    browser.choose("Outcome", names[1])
    browser.click("Make the rest confounders")
    model = train(browser)
    assert f"{names[0]} = {levels[1]} raises {names[1]}" in browser.text(".sentence")
    assert [row[0] for row in browser.table("Subgroups")] == levels
    browser.click("Predict")
    browser.find(".answer")
    browser.click("The same by curl")
    (command,) = [line for line in browser.text(".commands pre").splitlines() if "/predict" in line]
    output = subprocess.run(
        command + " --noproxy '*' -sSf", shell=True, check=True, capture_output=True
    )
    assert json.loads(output.stdout)["data"][0]["flags"] is None
    browser.enter(names[3], "<u>")
    assert "<u>" in browser.error_beside(names[3])
    take_refusals(browser, 422)
    identifier = model.split("/")[-1]
    for view in ("datasets", "jobs", "models", f"compare?a={identifier}&b={identifier}"):
        browser.run("location.hash = arguments[0]", "#/" + view)
        browser.wait_for("<i id=planted>" if view == "datasets" else names[0])
        assert (
            browser.run("return [window.broken, document.querySelector('#planted, main img')]")
            == [None] * 2
        )


def test_a_server_with_tokens(browser, start, table):
    server = start(DLRCE_TOKEN=TOKEN, DLRCE_READ_TOKEN=READ_TOKEN)
    model = server.train(table)
    browser.open(address_of(server, model))
    assert browser.text("h1") == "This server needs a token" and browser.barriers() == []
    browser.enter("Token", "wrong")
    assert "not accepted" in browser.error_beside("Token")
    browser.enter("Token", READ_TOKEN)
    browser.find(".sentence")
    browser.settle()
    take_refusals(browser, 401)
    assert_figures([[browser.text(".sentence")]], [server.get(model + "/ate")])
    browser.click("Download the checkpoint")
    assert browser.downloaded(".safetensors") == server.checkpoint(model)
    assert "$DLRCE_TOKEN" in browser.driver.page_source
    assert READ_TOKEN not in browser.driver.page_source + browser.driver.current_url

    browser.click("Models")
    browser.click("Delete w → y")
    browser.click("Delete")
    assert "read" in browser.error_beside("Delete")
    take_refusals(browser, 403)
    browser.click("Keep it")
    browser.click("Forget token")
    browser.enter("Token", TOKEN)
    take_refusals(browser, 401)
    browser.click("Delete w → y")
    browser.click("Delete")
    browser.wait_for("There are no models")
    assert server.get("/v1/models")["data"] == []


def test_errors_show_beside_their_fields(browser, server, tmp_path):
    upload(browser, server, tmp_path / "ragged.csv", b"a,b\n1,2,3\n")
    assert "Line 2" in browser.error_beside("Drop a table here, or choose one")
    rows = [{"w": i % 2, "y": i * 7 % 11, "twin": 5 * (i % 2), "x": i % 5} for i in range(200)]
    upload(browser, server, tmp_path / "leaky.csv", as_csv(rows))
    browser.choose("Treatment", "w")
    browser.choose("Outcome", "y")
    browser.click("Make the rest confounders")
    assert "gives away the treatment" in browser.error_beside("Role of twin")
    browser.choose("Role of twin", "Leave out")
    browser.wait_for("Ready")
    browser.click("More settings")
    browser.enter("Name", "no spaces")
    assert "letters" in browser.error_beside("Name")
    assert browser.barriers() == [] and "#/datasets/" in browser.driver.current_url
    browser.settle()
    take_refusals(browser, 422)


def test_a_job_shows_its_progress_and_can_be_cancelled(browser, server, table):
    job = server.submit(server.upload(table), **ROLES, **ENDLESS)
    browser.open(f"{server.url}/#/jobs/{job['id']}")
    points = (
        "return Chart.getChart(document.querySelector('canvas'))?.data.datasets[0].data.at(-1).x"
    )
    first = until(lambda: browser.run(points))
    until(lambda: (browser.run(points) or 0) > first)
    browser.click("Cancel")
    browser.wait_for("Cancelled")
    assert server.get("/v1/jobs/" + job["id"])["status"] == "cancelled"
    browser.click("Change the roles")
    browser.wait_for("Ready")
    assert browser.control("Role of q1").get_attribute("value") == "proxies"


def test_a_yes_no_outcome_is_in_points_and_lesser_models_say_what_they_lack(browser, server):
    table = simulate("gaussian-binary", 1500)
    model = server.train(table, proxies=[], m_bias=[])
    browser.open(address_of(server, model))
    assert "percentage points" in browser.text(".sentence")
    assert_figures([[browser.text(".sentence")]], [server.get(model + "/ate")], 100)
    copy = server.call("POST", "/v1/models", server.checkpoint(model)).headers["Location"]
    for other, words in ((copy, "was imported"), (server.train(table, **QUICK), "Train with auto")):
        browser.open(address_of(server, other))
        assert words in browser.text() and not browser.text(".error")
    assert "Residual confounding" in browser.text(".headline")


def test_all_methods_are_compared_in_a_forest_plot(browser, server, table):
    dataset = server.upload(table)
    browser.open(f"{server.url}/#/datasets/{dataset['id']}?job={quote(json.dumps(ROLES))}")
    browser.wait_for("Ready")
    browser.settle()
    browser.click("Compare all methods")
    browser.wait_for("Methods compared")
    until(lambda: not browser.run("return document.querySelector('progress')"))
    rows = server.get("/v1" + browser.driver.current_url.split("#")[1])["data"]
    assert len(rows) == len(server.get("/v1/methods")["data"])
    cells = browser.table("Methods")
    assert [row[0].split()[0] for row in cells] == [row["method"] for row in rows]
    assert_figures([row[1:3] for row in cells], rows)
    drawn = "Chart.getChart(document.querySelector('canvas')).data.datasets.map((d) => d.data)"
    assert browser.run("return " + drawn) == [
        [row["estimate"] for row in rows],
        [[row["ci_low"], row["ci_high"]] for row in rows],
    ]


def test_the_reference_has_every_operation_of_the_contract(browser, server):
    browser.open(server.url + "/#/api")
    browser.run("document.querySelectorAll('.operation').forEach((entry) => (entry.open = true))")
    browser.wait_for("robustness_value_ci")
    entries = browser.run(
        "return [...document.querySelectorAll('.operation')].map((e) => e.textContent)"
    )
    for method, template, operation in contract.operations():
        (entry,) = [text for text in entries if text.startswith(f"{method} {template} ")]
        assert all(
            contract.resolve(one)["name"] in entry for one in operation.get("parameters", [])
        )


@pytest.mark.parametrize("width, dark", [(1280, False), (360, True)])
def test_every_view_is_accessible_and_fits_the_screen(browser, server, table, width, dark):
    model = server.get(server.train(table))
    views = ["", "datasets", "jobs", "models", "api?open=createJob", "nowhere"]
    views += [f"{kind}s/{model[kind + '_id']}" for kind in ("dataset", "job")]
    views += [f"models/{model['id']}", f"compare?a={model['id']}&b={model['id']}"]
    asked = server.compare({"id": model["dataset_id"]}, **ROLES, methods=["auto", "linear-dml"])
    comparison = server.finish(asked)["id"]
    views += ["comparisons", f"comparisons/{comparison}"]
    browser.emulate(width, dark)
    for view in views:
        browser.open(f"{server.url}/#/{view}")
        assert (view, browser.barriers()) == (view, [])
        assert browser.run("return document.documentElement.scrollWidth") <= width, view
        sources = browser.run("return performance.getEntriesByType('resource').map((e) => e.name)")
        assert all(source.startswith(server.url) for source in sources)


def test_a_server_that_is_away_can_be_tried_again(browser, start):
    server = start()
    browser.open(server.url)
    server.stop()
    browser.click("Jobs")
    browser.wait_for("could not be reached")
    assert all("CONNECTION" in text for text in browser.complaints())
    server.flags += ["--listen", f"127.0.0.1:{server.port}"]
    server.start()
    browser.click("Try again")
    browser.wait_for("There are no jobs")
