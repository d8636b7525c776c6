option(CONVOY_WITH_FUZZERS "Build the libFuzzer targets, and all else with the sanitizers; needs clang" OFF)
if(NOT CONVOY_WITH_FUZZERS)
  return()
endif()

# The fuzzers link the project's own libraries, so one build serves them and the tests.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(convoy_core PUBLIC ${sanitizers} -gline-tables-only)
target_compile_options(convoy_core PRIVATE -fsanitize=fuzzer-no-link)
target_link_options(convoy_core INTERFACE ${sanitizers})

add_custom_target(fuzzers)
function(convoy_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp ${ARGN})
  convoy_configure(fuzz_${name})
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE convoy_core -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

foreach(name idx npy npz cifar csv tar image jpeg model onnx)
  convoy_fuzzer(${name})
endforeach()
# Without the rest of its library, so that the fuzzer can replace the checksum.
convoy_fuzzer(checkpoint ${PROJECT_SOURCE_DIR}/parallel/checkpoint/checkpoint.cpp)
# Without the commands, which take long to compile.
if(CONVOY_WITH_LAUNCHER)
  file(GLOB config_readers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/launcher/config/*.cpp)
  convoy_fuzzer(config ${config_readers} ${PROJECT_SOURCE_DIR}/launcher/command.cpp)
  find_package(yaml-cpp REQUIRED)
  target_link_libraries(fuzz_config PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
endif()
