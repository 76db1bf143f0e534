#!/usr/bin/env bash
# Starts a private server, trains on simulated data, and prints the estimate beside the truth.
set -euo pipefail

unset "${!DLRCE_@}" # or it would join the database, or need the token, of a real server
dlrce=$1
scenario=both
folder=$(mktemp -d)
"$dlrce" serve --listen 127.0.0.1:0 --data-dir "$folder/data" 2>"$folder/log" &
server=$!
trap 'kill "$server" 2>/dev/null; wait "$server"; rm -rf "$folder"' EXIT

until url=$(grep -o 'http://[0-9.:]*' "$folder/log" 2>/dev/null); do
    kill -0 "$server" 2>/dev/null || { cat "$folder/log" >&2 && exit 1; }
    sleep 0.05
done
echo "Started a server at $url."

call() {
    curl --silent --show-error --fail-with-body --noproxy '*' "$url$1" "${@:2}"
}

"$dlrce" simulate "$scenario" --rows 10000 >"$folder/table.csv"
dataset=$(call /v1/datasets --data-binary "@$folder/table.csv" | jq -r .id)
echo "Uploaded 10,000 simulated rows, with a hidden confounder and M-bias."

job=$(call /v1/jobs --json '{"dataset_id": "'"$dataset"'", "name": "demo",
    "treatment": "w", "outcome": "y",
    "proxies": ["q1", "q2", "q3", "q4"], "m_bias": ["m1", "m2", "m3"]}' | jq -r .id)
bar='##############################'
status=queued
while [[ $status == queued || $status == running ]]; do
    state=$(call "/v1/jobs/$job?wait=0.05" | jq -r '"\(.status) \(.progress * 100 | floor)"')
    read -r status percent <<<"$state"
    printf '\rTraining [%-30s] %3d%%' "${bar:0:percent * 30 / 100}" "$percent"
done
printf '\n\n'
[[ $status == succeeded ]] || { call "/v1/jobs/$job" >&2 && exit 1; }

export LC_ALL=C
truth=$(awk -F, 'NR > 1 { sum += $NF } END { print sum / (NR - 1) }' "$folder/table.csv")
printf '%-32s %6.3f\n' "the truth" "$truth"
call /v1/models/demo/ate |
    jq -r '(.method = "our estimate (\(.method))"), .cross_checks[]
           | [(.method | gsub("_"; " ")), .estimate, .ci_low, .ci_high] | @tsv' |
    awk -F '\t' -v truth="$truth" '{
        verdict = $3 <= truth && truth <= $4 ? "holds the truth" : "misses it"
        printf "%-32s %6.3f   95%% interval %6.3f to %6.3f   %s\n", $1, $2, $3, $4, verdict
    }'
