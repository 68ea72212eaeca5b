find_package(GTest CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
include(GoogleTest)

# The time goes to the library, so optimising the tests would only slow their build.
add_compile_options(-O0)

# An environment's own PoCL is preferred to whatever drivers the system has.
set(opencl_vendors "")
foreach(folder IN LISTS CMAKE_PREFIX_PATH)
  if(NOT opencl_vendors AND IS_DIRECTORY "${folder}/etc/OpenCL/vendors")
    set(opencl_vendors "${folder}/etc/OpenCL/vendors")
  endif()
endforeach()

add_library(perfcast_test_support STATIC support.cpp)
target_link_libraries(perfcast_test_support
  PUBLIC perfcast_generate fmt::fmt-header-only GTest::gmock GTest::gtest_main OpenCL::OpenCL)
target_include_directories(perfcast_test_support PUBLIC . "${PROJECT_SOURCE_DIR}/src")
add_dependencies(perfcast_test_support perfpredict perfgen)
target_compile_definitions(perfcast_test_support PUBLIC
  CL_TARGET_OPENCL_VERSION=300
  PERFCAST_CHECKOUT="${PROJECT_SOURCE_DIR}"
  PERFCAST_PERFPREDICT="$<TARGET_FILE:perfpredict>"
  PERFCAST_PERFGEN="$<TARGET_FILE:perfgen>"
  PERFCAST_WORKER="$<TARGET_FILE:perfgen-worker>"
  PERFCAST_OPENCL_VENDORS="${opencl_vendors}"
  PERFCAST_POCL_CACHE="${CMAKE_CURRENT_BINARY_DIR}/pocl-cache")

function(perfcast_test_program target pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  add_executable(${target} ${sources} ${ARGN})
  target_link_libraries(${target} PRIVATE perfcast_test_support)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

perfcast_test_program(perfcast_tests *_test.cpp generating.cpp)

# These are apart because libtorch adds half a second to each test's start.
if(PERFCAST_BUILD_PERFTRAIN)
  perfcast_test_program(perfcast_learn_tests learn/*_test.cpp)
  target_link_libraries(perfcast_learn_tests PRIVATE perfcast_learn perfcast_torch)
  target_compile_definitions(perfcast_learn_tests PRIVATE
    PERFCAST_PERFTRAIN="$<TARGET_FILE:perftrain>" PERFCAST_MPIEXEC="${MPIEXEC_EXECUTABLE}")
  add_dependencies(perfcast_learn_tests perftrain)
endif()
