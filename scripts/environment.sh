# shellcheck shell=bash
# Sourced by the other scripts: makes the conda environment and builds in it. Messages go to stderr.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
environment=$root/.env
build=$root/build

# Runs a command quietly, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

make_environment() {
    local made_from=$environment/environment.yml installer
    cmp -s "$root/environment.yml" "$made_from" && [[ $(<"$environment/location") == "$root" ]] && return
    installer=$(type -P micromamba || type -P mamba || type -P conda || printf '%s' "${MAMBA_EXE:-${CONDA_EXE:-}}")
    if [[ -z $installer ]]; then
        cat >&2 <<'END'
perfcast installs its compiler and libraries with micromamba, mamba or conda, and found none of them.
micromamba is one file and needs no root: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html
To build against packages that you have installed instead, see docs/building.md.
END
        return 1
    fi
    echo "Installing the dependencies into $environment (about a minute, once)" >&2
    # An environment cannot be moved, and a build remembers its compiler.
    rm -rf "$environment" "$build"
    quietly "$installer" env create --yes --quiet --prefix "$environment" --file "$root/environment.yml" || return
    printf '%s\n' "$root" >"$environment/location"
    cp "$root/environment.yml" "$made_from"
}

# Builds the given targets. A lock keeps simultaneous calls from building over each other.
build_targets() (
    exec 9<"$root/environment.yml" </dev/null
    flock 9
    make_environment || exit
    if [[ ! -f $build/build.ninja ]]; then
        quietly "$environment/bin/cmake" -S "$root" --preset default || exit
    fi
    # Compiling a file that includes LLVM takes about a gigabyte.
    local jobs gigabytes
    gigabytes=$(awk '/^MemTotal/ { print int($2 / 1500000) + 1 }' /proc/meminfo)
    jobs=$(nproc)
    NINJA_STATUS='[%f/%t] ' "$environment/bin/ninja" -C "$build" -j "$((jobs < gigabytes ? jobs : gigabytes))" "$@" |
        sed -u -E '/^ninja: (Entering directory|no work to do)|Re-checking globbed/d' >&2
    exit "${PIPESTATUS[0]}"
)
