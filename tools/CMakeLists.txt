find_package(CLI11 2.6 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
include_directories(.)
# Parsing options takes no time to speak of, and optimising CLI11 would take most of these files' build.
add_compile_options($<$<CONFIG:Release>:-O0>)

add_executable(perfpredict perfpredict/main.cpp perfpredict/options.cpp)
target_link_libraries(perfpredict PRIVATE perfcast CLI11::CLI11)

# Most of a small prediction's time would otherwise go to the dynamic loader.
set_target_properties(perfpredict PROPERTIES PERFCAST_STATIC_CLANG ON)
if(perfcast_has_static_clang)
  target_link_options(perfpredict PRIVATE -no-pie -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
endif()

if(NOT PERFCAST_BUILD_PERFGEN)
  return()
endif()

add_library(perfcast_commands STATIC commands.cpp progress_bar.cpp)
target_link_libraries(perfcast_commands PUBLIC perfcast_core CLI11::CLI11 PRIVATE fmt::fmt-header-only)

add_library(perfgen_device_commands OBJECT perfgen/device_commands.cpp)
target_link_libraries(perfgen_device_commands PUBLIC perfcast_measure perfcast_commands)

# It gets copied to machines that have only a driver.
add_executable(perfgen-worker perfgen/worker_main.cpp)
target_link_libraries(perfgen-worker PRIVATE perfgen_device_commands)
target_link_options(perfgen-worker PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL
  $<$<CONFIG:Release>:-s>)

add_executable(perfgen perfgen/main.cpp)
target_link_libraries(perfgen PRIVATE perfgen_device_commands perfcast_generate)
add_dependencies(perfgen perfgen-worker)

if(PERFCAST_BUILD_PERFTRAIN)
  add_executable(perftrain perftrain/main.cpp)
  target_link_libraries(perftrain PRIVATE perfcast_commands perfcast_learn)

  add_executable(perfcast-tokens EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/benchmarks/tokens.cpp")
  target_include_directories(perfcast-tokens PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(perfcast-tokens PRIVATE perfcast_learn fmt::fmt-header-only)
endif()
