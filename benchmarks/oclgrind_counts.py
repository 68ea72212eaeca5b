"""Turns the output of Oclgrind's --inst-counts into bytes, under the names of perfpredict's `work`.

Loads and stores are listed with their bytes. Built-ins that touch memory are listed as calls, so their bytes
come from the mangled name, which holds the pointer's address space and type.
"""

import re

from harness import ExcludedError

FIELDS = (
    "global_bytes_loaded",
    "global_bytes_stored",
    "constant_bytes_loaded",
    "local_bytes_loaded",
    "local_bytes_stored",
)
SPACES = {"1": "global", "2": "constant", "3": "local"}
SCALAR_BYTES = {"Dh": 2} | dict.fromkeys("cah", 1) | dict.fromkeys("st", 2)
SCALAR_BYTES |= dict.fromkeys("ijf", 4) | dict.fromkeys("lmd", 8)
WITH_OUT_POINTER = ("sincos", "fract", "modf", "frexp", "lgamma_r", "remquo")
TYPE = re.compile(r"(?:Dv(\d+)_)?(Dh|[cahstijflmd])")


def type_bytes(mangled: str) -> int:
    match = TYPE.match(mangled)
    if match is None:
        raise ExcludedError("a built-in's bytes do not follow from its name")
    return int(match[1] or 1) * SCALAR_BYTES[match[2]]


def call_traffic(symbol: str) -> dict[str, int]:
    """The bytes that one call moves."""
    if re.match(r"llvm\.mem(cpy|move|set).*\.p[123]", symbol):
        raise ExcludedError("Oclgrind does not give the length of a memcpy or memset")
    mangled = re.fullmatch(r"_Z(\d+)(.*)", symbol)
    if mangled is None:
        return {}
    length = int(mangled[1])
    name, parameters = mangled[2][:length], mangled[2][length:]
    if name.startswith("async_work_group"):
        raise ExcludedError("Oclgrind does not give the length of an async copy")
    pointer = re.search(r"PU3AS([123])V?K?(.*)", parameters)
    if pointer is None:
        return {}
    loaded, stored = (f"{SPACES[pointer[1]]}_bytes_{verb}" for verb in ("loaded", "stored"))
    # A substitution stands for the vector type of the first parameter.
    pointee = parameters if pointer[2].startswith("S_") else pointer[2]

    if vector := re.fullmatch(r"v(load|store)(?:a?_half)?(\d*)(?:_rt[ezpn])?", name):
        return {loaded if vector[1] == "load" else stored: int(vector[2] or 1) * type_bytes(pointee)}
    if name.startswith(("atomic_", "atom_")):
        return dict.fromkeys((loaded, stored), type_bytes(pointee))
    if name in WITH_OUT_POINTER:
        return {stored: type_bytes(pointee)}
    return {}


def read_traffic(histogram: str) -> dict[str, int]:
    traffic = dict.fromkeys(FIELDS, 0)
    for verb, space, count in re.findall(r"- (load|store) (\w+) \((\d+) bytes\)", histogram):
        field = f"{space}_bytes_{'loaded' if verb == 'load' else 'stored'}"
        if field in traffic:
            traffic[field] += int(count)
    for calls, symbol in re.findall(r"(\d+) - call (\S+)\(\)", histogram):
        for field, count in call_traffic(symbol).items():
            traffic[field] += int(calls) * count
    return traffic
