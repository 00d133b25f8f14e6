#!/bin/sh
# Installs the irsight bundle that contains this script. It needs no network, compiler, pip or python3-venv.
#
# Usage: sudo sh install.sh [--rollback | --uninstall] [--python PATH] [--no-service] [--root DIR]
#
#   --rollback     return to the previous release
#   --uninstall    remove irsight; the configuration, events and recordings stay
#   --python PATH  use this Python
#   --no-service   do not enable or start the service
#   --root DIR     install below DIR, without changing users, systemd or udev; needs no sudo
set -eu
umask 022
unset PYTHONHOME PYTHONPATH

fail() { printf 'install.sh: %s\n' "$*" >&2; exit 2; }
print_line() { printf '%s\n' "$*"; }

bundle=$(dirname "$(readlink -f "$0")")
action=install python='' root='' service=yes
while [ $# -gt 0 ]; do
    case $1 in
    --rollback) action=roll_back ;;
    --uninstall) action=uninstall ;;
    --no-service) service=no ;;
    --python=*) python=${1#*=} ;;
    --root=?*) root=$(readlink -m -- "${1#*=}") ;;
    --python | --root)
        [ -n "${2:-}" ] || fail "$1 needs a path; see 'sh install.sh --help'"
        option=$1=$2
        shift 2
        set -- "$option" "$@"
        continue
        ;;
    -h | --help) sed -n '2,/^set /s/^# \{0,1\}//p' "$0"; exit ;;
    *) fail "unknown option '$1'; see 'sh install.sh --help'" ;;
    esac
    shift
done

home=$root/opt/irsight
config=$root/etc/irsight/irsight.toml
unit=$root/etc/systemd/system/irsight.service
rules=$root/etc/udev/rules.d/70-irsight.rules
# While this file exists, the previous release has its own configuration in $config.previous.
swap_marker=$home/.previous-config
command=$root/usr/local/bin/irsight

is_system_wide() { [ -z "$root" ]; }
has_systemd() { is_system_wide && [ -d /run/systemd/system ]; }
read_manifest() { sed -n "s/^$1=//p" "$bundle/bundle.txt"; }
get_release() { readlink "$home/$1" || true; }

# Both end in a rename, which is atomic even across a power cut.
set_link() { ln -sfn "$2" "$home/.link" && mv -T "$home/.link" "$home/$1"; }
write_file() { mkdir -p "$(dirname "$1")" && cat >"$1.new" && mv "$1.new" "$1"; }

# A release that neither link names is obsolete, or failed to install.
remove_unused_releases() {
    for directory in "$home"/releases/*; do
        case releases/${directory##*/} in
        "$(get_release current)" | "$(get_release previous)") ;;
        *) rm -rf "$directory" ;;
        esac
    done
    rmdir "$home/releases" "$home" 2>/dev/null || true
}

acquire_lock() {
    exec 9<"$home"
    flock -n 9 || fail "another installer is running in $home; wait for it to finish"
}

verify_bundle() {
    [ -f "$bundle/SHA256SUMS" ] || fail "$bundle is not a bundle; make one with 'irsight bundle'"
    [ -r "$bundle/SHA256SUMS" ] || fail "$bundle is private to its owner; run this as that user, or with sudo"
    report=$(cd "$bundle" && sha256sum --check --quiet --strict SHA256SUMS 2>&1) ||
        fail "the bundle is damaged ($(print_line "$report" | head -n 1)); copy it to the board again"
    [ "$(getconf LONG_BIT)" = 64 ] ||
        fail "this system is 32-bit, and onnxruntime has no build for that; install a 64-bit system"
}

choose_python() {
    required_version=$(read_manifest python)
    if [ -z "$python" ] && grep -q ' python.tar.gz$' "$bundle/SHA256SUMS"; then
        tar -xzf "$bundle/python.tar.gz" -C "$release" --no-same-owner
        python=$release/python/bin/python$required_version
    fi
    python=$(command -v "${python:-python3}") || fail "Python is missing; name Python $required_version with --python"
    platform=$("$python" -c 'import os, sys
print(os.uname()[4], "%d.%d" % sys.version_info[:2], os.confstr("CS_GNU_LIBC_VERSION").split()[1])' 2>/dev/null) ||
        fail "$python does not run on this $(uname -m) system; this bundle is for $(read_manifest target)"
    # shellcheck disable=SC2086
    set -- $platform
    [ "$1" = "$(read_manifest machine)" ] || fail "this system is $1; run the installer on the $(read_manifest target)"
    hint="make a bundle with the right --os ($(read_manifest systems))"
    [ "$2" = "$required_version" ] ||
        fail "$python is Python $2, and this bundle needs $required_version; $hint, or name Python $required_version with --python"
    [ "${3#2.}" -ge "$(read_manifest glibc | cut -d. -f2)" ] ||
        fail "this system has glibc $3, and this bundle needs $(read_manifest glibc); $hint"
}

# A virtual environment is only a link and a text file, so it needs no python3-venv.
build_release() {
    python=$("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))')
    case $root:$python in
    :/home/* | :/root/*) fail "the service may not read $python; name a Python outside home directories with --python" ;;
    esac
    mkdir -p "$release/bin" "$release/lib/python$required_version/site-packages"
    ln -s "$python" "$release/bin/python"
    printf 'home = %s\ninclude-system-site-packages = false\n' "$(dirname "$python")" >"$release/pyvenv.cfg"
    "$release/bin/python" -c 'import sys; sys.exit(sys.prefix == sys.base_prefix)' ||
        fail "$python does not work in a virtual environment; name another with --python"
    print_line "Installing and compiling; a small board takes a few minutes."
    # pip runs directly from its own wheel, and is given only files whose checksums were verified.
    wheels=$(grep -o 'wheels/.*\.whl$' "$bundle/SHA256SUMS")
    # shellcheck disable=SC2046
    (cd "$bundle" && PIP_CONFIG_FILE=/dev/null "$release/bin/python" -I "$(print_line "$wheels" | grep /pip-)/pip" \
        --isolated install --quiet --no-index --no-cache-dir --disable-pip-version-check --no-warn-script-location \
        --compile $(print_line "$wheels" | grep -v /pip-)) ||
        fail "the packages did not install, for the reason above; nothing was changed"
    cut -d' ' -f3- "$bundle/SHA256SUMS" | grep -Ev '^(wheels/|python\.tar\.gz$|irsight\.toml$)' |
        (cd "$bundle" && xargs -d '\n' cp --parents -t "$release")
    cksum <"$bundle/SHA256SUMS" >"$release/identity"
    chmod -R u=rwX,go=rX "$release"
}

add_user() {
    id irsight >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /var/lib/irsight --no-create-home --shell /usr/sbin/nologin irsight
}

# The configuration may hold passwords, so it is private from its creation. Its paths move with --root.
write_config() {
    mkdir -p "$(dirname "$config")"
    rm -f "$config.new"
    (umask 077 && "$release/bin/python" -I -X utf8 -c 'import json, re, sys
quoted_root = json.dumps(sys.argv[1], ensure_ascii=False)[:-1]
pattern = r"([\"\x27])(/(?:opt|var/lib|var/log)/irsight/[^\"\x27\n]*)\1"
print(end=re.sub(pattern, lambda match: quoted_root + match[2] + "\"", sys.stdin.read()))' "$root" \
        <"$bundle/irsight.toml" >"$config.new")
    if is_system_wide; then chgrp irsight "$config.new" && chmod 640 "$config.new"; fi
    if [ -e "$config" ]; then cp -p --backup=numbered "$config" "$config.previous"; fi
    mv "$config.new" "$config"
}

swap_configs() {
    cp -p "$config.previous" "$config.new"
    cp -p "$config" "$config.previous"
    mv "$config.new" "$config"
}

# Make a release the current one, with its own unit and rules.
switch_to() {
    sync -f "$home"
    set_link current "$1"
    write_file "$unit" <"$home/$1/irsight.service"
    write_file "$rules" <"$home/$1/70-irsight.rules"
    mkdir -p "$(dirname "$command")"
    ln -sfn "$home/current/bin/irsight" "$command"
    sync -f "$home"
    if has_systemd; then
        systemctl daemon-reload
        { udevadm control --reload && udevadm trigger --subsystem-match=usb --subsystem-match=video4linux &&
            udevadm settle; } || true
    fi
}

is_running() { has_systemd && systemctl is-active --quiet irsight; }

install() {
    verify_bundle
    mkdir -p "$home/releases"
    acquire_lock
    trap remove_unused_releases EXIT
    trap 'exit 130' HUP INT TERM
    release=$(mktemp -d "$home/releases/$(date -u +%Y%m%d)-XXXXXX")
    choose_python
    build_release
    "$release/bin/python" -I -m irsight doctor --software || fail "the self-test failed; nothing was changed"

    if is_system_wide; then add_user; else mkdir -p "$root/var/log/irsight"; fi

    old=$(get_release current) older=$(get_release previous) was_running=no is_new=yes replaced_config=no
    if is_running; then was_running=yes; fi
    # Installing the same bundle again repairs it, and keeps the previous release and the configuration.
    if [ -n "$old" ] && cmp -s "$home/$old/identity" "$release/identity"; then is_new=no; fi
    if [ ! -e "$config" ]; then
        write_config
    elif [ $is_new = yes ] && [ "$(read_manifest config)" = custom ]; then
        write_config
        replaced_config=yes
        print_line "Replaced $config with the bundle's; the old one is $config.previous."
    else
        print_line "Keeping your configuration, $config."
    fi

    if [ -n "$old" ] && [ $is_new = yes ]; then set_link previous "$old"; fi
    switch_to "releases/${release##*/}"
    if [ $was_running = yes ] && ! systemctl restart irsight; then
        if [ $replaced_config = yes ]; then swap_configs; fi
        switch_to "$old"
        if [ -n "$older" ]; then set_link previous "$older"; else rm -f "$home/previous"; fi
        # The saved configuration is now the failed release's, so a later rollback must not restore it.
        if [ $replaced_config = yes ]; then rm -f "$swap_marker"; fi
        systemctl restart irsight || true
        fail "the new release did not start, so the old one was restored; see 'journalctl -u irsight'"
    fi
    if [ $replaced_config = yes ]; then : >"$swap_marker"; elif [ $is_new = yes ]; then rm -f "$swap_marker"; fi
    print_line "Installed $command for $(read_manifest target)."

    # An upgrade does not start a service that was stopped or disabled.
    if [ -z "$old" ] && [ "$service" = yes ] && has_systemd; then
        systemctl enable --quiet irsight
        if systemctl start irsight 2>/dev/null; then
            print_line "The service is running, and writes events to /var/log/irsight."
        else
            print_line "The service has not started yet, and keeps trying. Attach the camera, or set 'source' in $config;"
            print_line "'journalctl -u irsight' has the reason."
        fi
    elif has_systemd && ! is_running; then
        print_line "The service is not running; start it with: sudo systemctl enable --now irsight"
    fi
}

roll_back() {
    [ -d "$home/previous" ] || fail "$home has no earlier release to go back to; install an earlier bundle"
    acquire_lock
    old=$(get_release current)
    if [ -e "$swap_marker" ] && [ -e "$config.previous" ]; then swap_configs; fi
    switch_to "$(get_release previous)"
    set_link previous "$old"
    print_line "Rolled back; --rollback again undoes this."
    if has_systemd; then systemctl try-restart irsight; fi
}

uninstall() {
    if [ -d "$home" ]; then acquire_lock; fi
    if has_systemd && [ -e "$unit" ]; then systemctl disable --quiet --now irsight; fi
    [ "$(readlink "$command")" != "$home/current/bin/irsight" ] || rm "$command"
    rm -f "$unit" "$rules" "$home/current" "$home/previous" "$swap_marker"
    remove_unused_releases
    if has_systemd; then
        systemctl daemon-reload
        udevadm control --reload || true
    fi
    print_line "Uninstalled. Your configuration, events and recordings stay, with the user irsight that owns them:"
    print_line "  $root/etc/irsight $root/var/log/irsight $root/var/lib/irsight"
}

if is_system_wide && [ "$(id -u)" != 0 ]; then fail "run this with sudo, or give --root DIR"; fi
"$action"
