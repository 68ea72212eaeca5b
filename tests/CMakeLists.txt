find_package(GTest CONFIG REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(perfcast_tests ${sources})
target_link_libraries(perfcast_tests PRIVATE perfcast_generate fmt::fmt-header-only GTest::gmock GTest::gtest_main OpenCL::OpenCL)
target_include_directories(perfcast_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
add_dependencies(perfcast_tests perfpredict perfgen)

# The time goes to the library, so optimising the tests would only slow their build.
target_compile_options(perfcast_tests PRIVATE -O0)

# An environment's own PoCL is preferred to whatever drivers the system has.
set(opencl_vendors "")
foreach(folder IN LISTS CMAKE_PREFIX_PATH)
  if(NOT opencl_vendors AND IS_DIRECTORY "${folder}/etc/OpenCL/vendors")
    set(opencl_vendors "${folder}/etc/OpenCL/vendors")
  endif()
endforeach()

target_compile_definitions(perfcast_tests PRIVATE
  CL_TARGET_OPENCL_VERSION=300
  PERFCAST_CHECKOUT="${PROJECT_SOURCE_DIR}"
  PERFCAST_PERFPREDICT="$<TARGET_FILE:perfpredict>"
  PERFCAST_PERFGEN="$<TARGET_FILE:perfgen>"
  PERFCAST_WORKER="$<TARGET_FILE:perfgen-worker>"
  PERFCAST_OPENCL_VENDORS="${opencl_vendors}"
  PERFCAST_POCL_CACHE="${CMAKE_CURRENT_BINARY_DIR}/pocl-cache")

gtest_discover_tests(perfcast_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  PROPERTIES TIMEOUT 300)
