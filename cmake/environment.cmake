# A toolchain file for the conda environment in .env, which then needs no activation.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
set(prefix "${checkout}/.env")

set(CMAKE_C_COMPILER "${prefix}/bin/x86_64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${prefix}/bin/x86_64-conda-linux-gnu-g++")
set(CMAKE_CXX_COMPILER_LAUNCHER "${prefix}/bin/ccache")
set(CMAKE_MAKE_PROGRAM "${prefix}/bin/ninja" CACHE FILEPATH "")
set(CMAKE_PREFIX_PATH "${prefix}")
set(CMAKE_BUILD_RPATH "${prefix}/lib")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -B\"${prefix}/bin\" -Wl,--disable-new-dtags")
