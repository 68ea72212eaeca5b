find_package(fmt 9 CONFIG REQUIRED)
find_package(nlohmann_json 3.12 CONFIG REQUIRED)
include("${PROJECT_SOURCE_DIR}/cmake/clang.cmake")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(perfcast STATIC ${sources})
add_library(perfcast::perfcast ALIAS perfcast)
target_compile_features(perfcast PUBLIC cxx_std_20)
target_include_directories(perfcast PUBLIC "${PROJECT_SOURCE_DIR}/include" PRIVATE .)
target_link_libraries(perfcast PUBLIC nlohmann_json::nlohmann_json PRIVATE fmt::fmt-header-only perfcast_clang)

function(perfcast_embed function)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp")
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  add_custom_command(OUTPUT "${output}" DEPENDS ${ARGN} "${script}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DFUNCTION=${function}" "-DFILES=${ARGN}" -P "${script}")
  target_sources(perfcast PRIVATE "${output}")
endfunction()

foreach(kind devices architectures)
  file(GLOB profiles CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/models/${kind}/*.json")
  perfcast_embed(${kind} ${profiles})
endforeach()
perfcast_embed(clang_headers "${PERFCAST_OPENCL_HEADER}")
