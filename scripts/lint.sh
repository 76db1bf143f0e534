#!/usr/bin/env bash
# The formatters, the linters and the type checker. The arguments are the C compiler's flags.
set -euo pipefail

python=${PYTHON:-/usr/bin/python3}
mapfile -t c_files < <(find core server tests -name '*.[ch]')

echo "clang-format"
clang-format --dry-run --Werror "${c_files[@]}"

echo "clang-tidy"
printf '%s\n' "${c_files[@]}" | grep '\.c$' |
    xargs -P "$(nproc)" -I {} clang-tidy --quiet {} -- "$@" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated/d'

echo "jansson's calls that core/base/json.h replaces"
unsafe='json_(load[a-z_]*|dumps|copy|deep_copy|v?unpack[a-z_]*|object_update_(missing|existing))'
if grep -rnE "\\b$unsafe\\(" core server; then
    exit 1
fi

echo "the direction of includes"
scripts/check-includes.sh

echo "shellcheck"
shellcheck scripts/*.sh .ci/run

echo "prettier, eslint and tsc"
tools=tests/console/node_modules/.bin
$tools/prettier --config tests/console/package.json --log-level warn --check server/console \
    tests/console/*.js
$tools/eslint --config tests/console/eslint.config.js server/console tests/console/*.js
$tools/tsc --project tests/console

echo "black, flake8 and mypy"
"$python" -m black --quiet --check --diff tests
"$python" -m flake8 tests
"$python" -m mypy tests/harness tests/accuracy tests/bench tests/fuzz tests/stress tests/reproduce \
    tests/cluster/relay.py tests/deploy/control_plane.py
