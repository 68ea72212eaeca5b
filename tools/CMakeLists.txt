find_package(CLI11 2.6 CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
include_directories(.)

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

add_library(perfgen_device_commands OBJECT perfgen/device_commands.cpp perfgen/progress_bar.cpp)
target_link_libraries(perfgen_device_commands PUBLIC perfcast_measure CLI11::CLI11 PRIVATE fmt::fmt-header-only)

# It gets copied to machines that have only a driver.
add_executable(perfgen-worker perfgen/worker_main.cpp)
target_link_libraries(perfgen-worker PRIVATE perfgen_device_commands)
target_link_options(perfgen-worker PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL
  $<$<CONFIG:Release>:-s>)

add_executable(perfgen perfgen/main.cpp)
target_link_libraries(perfgen PRIVATE perfgen_device_commands perfcast_generate)
add_dependencies(perfgen perfgen-worker)

# Parsing options takes no time to speak of, and optimising CLI11 takes most of these files' build.
foreach(target perfpredict perfgen_device_commands perfgen-worker perfgen)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
