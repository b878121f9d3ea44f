#!/bin/sh
# For `meson install`: copies the console, if it has been built, into the folder of the helpers.
set -eu

built=$MESON_SOURCE_ROOT/console/dist
case $1 in
/*) target=${DESTDIR:-}$1/console ;;
*) target=$MESON_INSTALL_DESTDIR_PREFIX/$1/console ;;
esac

if [ -f "$built/index.html" ]; then
    install -d -m 755 "$target"
    install -m 644 -t "$target" "$built"/*
else
    echo "There will be no console. For one, first run: npm ci && npm run build, in console/" >&2
fi
