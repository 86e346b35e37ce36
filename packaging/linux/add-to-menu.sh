#!/bin/sh
# Adds this copy of srgui to your applications menu. Run it again if you move the folder.
set -eu

here=$(dirname "$(readlink -f "$0")")
data=${XDG_DATA_HOME:-$HOME/.local/share}
icons=$data/icons/hicolor/512x512/apps
mkdir -p "$data/applications" "$icons"
cp "$here/_internal/srgui/resources/icon.png" "$icons/srgui.png"

# A desktop entry escapes twice: once for the quoted argument, once for the value.
program=$(printf '%s' "$here/srgui" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
{
    grep -v '^Exec=' "$here/srgui.desktop"
    printf 'Exec="%s" %%F\n' "$program"
} >"$data/applications/srgui.desktop"
echo "Added $data/applications/srgui.desktop"
