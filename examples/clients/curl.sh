#!/bin/sh
# Uploads the orders, has a shell script count the paid ones, and prints the result.
set -eu

url=${CLOCHE_URL:-http://127.0.0.1:5000}
orders=$(dirname "$0")/../orders/orders.csv

api() {
    curl --silent --show-error --fail-with-body --header "X-API-Key: ${CLOCHE_KEY:-}" "$@"
}

upload=$(api "$url/v1/files?name=orders.csv" --data-binary "@$orders")
file_id=$(echo "$upload" | sed 's/.*"file_id":"\([0-9a-f]*\)".*/\1/')

api "$url/v1/runs" --header 'Content-Type: application/json' --data @- <<END
{
  "language": "shell",
  "code": "grep -c ,paid input/orders.csv",
  "inputs": [{"name": "orders.csv", "file_id": "$file_id"}]
}
END
echo
