#!/bin/sh
# Sets up an emulated 64-bit ARM board on a Debian or Ubuntu host, in build/board or the directory given:
# the distribution's arm64 Python and the real aarch64 wheels, run by qemu-user. It needs no root, and it
# does not change the host's packages.
#
#   DIR/python            the board's Python with irsight's dependencies
#   DIR/usr/bin/python3   the board's Python as the system ships it: no pip, no venv, no packages
#
# Both emulate a Cortex-A53, unless QEMU_CPU names another core. PYTHON names a host Python that has pip.
set -eu

fail() { printf 'emulated-board: %s\n' "$*" >&2; exit 2; }

project=$(dirname "$(dirname "$(readlink -f "$0")")")
board=$(readlink -m "${1:-$project/build/board}")
command -v qemu-aarch64 >/dev/null || fail "qemu-aarch64 is missing; run: sudo apt-get install qemu-user"

cores=$(getconf _NPROCESSORS_CONF)
requirements="paho-mqtt $(sed -n '/^dependencies = \[/,/^\]/s/^ *"\([^";]*\).*/\1/p' "$project/pyproject.toml")"
fingerprint=$({ cat "$0"; echo "$cores $requirements"; } | sha256sum)
if [ -f "$board/.emulated-board" ]; then
    [ "$(cat "$board/.emulated-board")" != "$fingerprint" ] || { echo "The emulated board in $board is ready."; exit; }
    rm -rf "$board"
elif [ -n "$(ls -A "$board" 2>/dev/null)" ]; then
    fail "$board contains other files; name a new directory"
fi
mkdir -p "$board/apt/lists/partial" "$board/apt/archives/partial" "$board/proc"
: >"$board/.emulated-board"
: >"$board/apt/status"

run_arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$board/apt" -o Dir::State::status="$board/apt/status" -o Dir::Cache="$board/apt" \
        -o Debug::NoLocking=1 -o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}
# A third party's source with no arm64 index fails the update, and does not matter.
run_arm_apt update || true
run_arm_apt install --download-only --no-install-recommends -y python3 libstdc++6 ||
    fail "apt has no arm64 packages; on Ubuntu, add its ports archive to apt's sources"
for package in "$board"/apt/archives/*.deb; do dpkg -x "$package" "$board"; done
rm -rf "$board/apt"
[ -e "$board/lib" ] || ln -s usr/lib "$board/lib"

# onnxruntime crashes on import unless this file describes ARM cores, as many as the host has.
for core in $(seq 0 $((cores - 1))); do
    printf 'processor\t: %s\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' "$core"
    printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n'
done >"$board/proc/cpuinfo"

# Python treats the script as its own executable (-0), so child processes and virtual environments work.
interpreter=$(readlink "$board/usr/bin/python3")
rm "$board/usr/bin/python3"
cat >"$board/usr/bin/python3" <<END
#!/bin/sh
bin=\$(dirname "\$(readlink -f "\$0")")
exec qemu-aarch64 -cpu "\${QEMU_CPU:-cortex-a53}" -L "\$bin/../.." -0 "\$0" "\$bin/$interpreter" "\$@"
END
cat >"$board/python" <<'END'
#!/bin/sh
board=$(dirname "$(readlink -f "$0")")
PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$board/wheels exec "$board/usr/bin/python3" "$@"
END
chmod +x "$board/usr/bin/python3" "$board/python"

glibc=$("$board/python" -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1])')
# shellcheck disable=SC2046,SC2086
"${PYTHON:-python3}" -m pip install --quiet --no-compile --no-warn-conflicts --target "$board/wheels" --only-binary=:all: \
    --python-version "${interpreter#python}" --platform manylinux2014_aarch64 \
    $(seq -f '--platform manylinux_2_%g_aarch64' 17 "$glibc") $requirements

# This also caches bytecode, which makes later starts four times as fast.
ORT_DISABLE_TELEMETRY=1 PYTHONDONTWRITEBYTECODE='' "$board/python" -c 'import cv2, numpy, onnxruntime'
echo "$fingerprint" >"$board/.emulated-board"
echo "The emulated board in $board is ready."
