find_package(CLI11 2.6 CONFIG REQUIRED)

add_executable(perfpredict perfpredict/main.cpp perfpredict/options.cpp)
target_link_libraries(perfpredict PRIVATE perfcast CLI11::CLI11)
target_compile_definitions(perfpredict PRIVATE PERFCAST_VERSION="${PROJECT_VERSION}")

# Most of a small prediction's time would otherwise go to the dynamic loader.
set_target_properties(perfpredict PROPERTIES PERFCAST_STATIC_CLANG ON)
if(perfcast_has_static_clang)
  target_link_options(perfpredict PRIVATE -no-pie -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
endif()
