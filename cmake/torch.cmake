# Defines perfcast_torch. Torch's own package file would ask for the CUDA toolkit, which we never compile with.
find_path(PERFCAST_TORCH_INCLUDE ATen/core/Tensor.h REQUIRED)
add_library(perfcast_torch INTERFACE)
target_include_directories(perfcast_torch SYSTEM INTERFACE "${PERFCAST_TORCH_INCLUDE}")
foreach(part torch torch_cpu c10)
  find_library(PERFCAST_LIBRARY_${part} ${part} REQUIRED)
endforeach()
# No symbol of the first is used, but it is what loads the CUDA kernels where there are any.
target_link_libraries(perfcast_torch INTERFACE
  "-Wl,--push-state,--no-as-needed" "${PERFCAST_LIBRARY_torch}" "-Wl,--pop-state"
  "${PERFCAST_LIBRARY_torch_cpu}" "${PERFCAST_LIBRARY_c10}")
