find_package(fmt 9 CONFIG REQUIRED)
find_package(nlohmann_json 3.12 CONFIG REQUIRED)
include("${PROJECT_SOURCE_DIR}/cmake/clang.cmake")

# A static library of the given folders. A program that only predicts thus links no OpenCL, and the worker no Clang.
function(perfcast_component target alias)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} STATIC ${sources})
  add_library(perfcast::${alias} ALIAS ${target})
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE fmt::fmt-header-only)
endfunction()

function(perfcast_embed target function)
  set(output "${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp")
  set(script "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  add_custom_command(OUTPUT "${output}" DEPENDS ${ARGN} "${script}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DFUNCTION=${function}" "-DFILES=${ARGN}" -P "${script}")
  target_sources(${target} PRIVATE "${output}")
endfunction()

perfcast_component(perfcast_core core core)
target_compile_features(perfcast_core PUBLIC cxx_std_20)
target_include_directories(perfcast_core PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(perfcast_core PUBLIC nlohmann_json::nlohmann_json)
set_source_files_properties(core/version.cpp PROPERTIES COMPILE_DEFINITIONS PERFCAST_VERSION="${PROJECT_VERSION}")
foreach(kind devices architectures)
  file(GLOB profiles CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/models/${kind}/*.json")
  perfcast_embed(perfcast_core ${kind} ${profiles})
endforeach()

perfcast_component(perfcast perfcast frontend emulate estimate prompt predict report)
target_link_libraries(perfcast PUBLIC perfcast_core PRIVATE perfcast_clang)
perfcast_embed(perfcast clang_headers "${PERFCAST_OPENCL_HEADER}")

if(NOT PERFCAST_BUILD_PERFGEN)
  return()
endif()

find_package(OpenCL REQUIRED)
perfcast_component(perfcast_measure measure dataset measure)
target_link_libraries(perfcast_measure PUBLIC perfcast_core PRIVATE OpenCL::OpenCL)

find_package(ZLIB REQUIRED)
perfcast_component(perfcast_generate generate instrument generate exchange)
target_link_libraries(perfcast_generate PUBLIC perfcast perfcast_measure PRIVATE perfcast_clang ZLIB::ZLIB)

find_package(Parquet CONFIG QUIET)
if(Parquet_FOUND AND Parquet_VERSION VERSION_GREATER_EQUAL 21)
  target_link_libraries(perfcast_generate PRIVATE Parquet::parquet_shared)
  set_source_files_properties(exchange/parquet.cpp PROPERTIES COMPILE_DEFINITIONS PERFCAST_HAS_PARQUET)
else()
  message(STATUS "Apache Parquet 21 or later is missing, so perfgen will import only JSONL")
endif()

if(NOT PERFCAST_BUILD_PERFTRAIN)
  return()
endif()

include("${PROJECT_SOURCE_DIR}/cmake/torch.cmake")
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(MPI REQUIRED COMPONENTS C)
find_library(PERFCAST_PCRE2 pcre2-8 REQUIRED)
perfcast_component(perfcast_learn learn tokenize weights hub examples score learn)
target_link_libraries(perfcast_learn PUBLIC perfcast_generate
  PRIVATE perfcast_torch CURL::libcurl OpenSSL::Crypto MPI::MPI_C "${PERFCAST_PCRE2}")
target_compile_definitions(perfcast_learn PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
# Its time goes to libtorch, and -O3 would only slow the build.
target_compile_options(perfcast_learn PRIVATE $<$<CONFIG:Release>:-O1>)
