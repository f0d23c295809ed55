# shellcheck shell=bash disable=SC2034  # the scripts beside this file read these
RECIPES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
CACHE=$(realpath -m "${CLOUDUP_WINDOWS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/cloudup/windows}")
readonly RECIPES CACHE TARGET=x86_64-pc-windows-gnu

die() { printf '%s: %s\n' "${0##*/}" "$*" >&2; exit 1; }
