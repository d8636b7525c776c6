option(CONVOY_WITH_ONNX "Build convoy export, where ONNX and protobuf are installed" ON)

# ONNXConfig.cmake fails if any of its other libraries is missing, so the one that is needed is found directly.
find_package(Protobuf QUIET)
find_path(ONNX_INCLUDE_DIR onnx/onnx_pb.h)
find_library(ONNX_PROTO_LIBRARY onnx_proto)

if(CONVOY_WITH_ONNX AND Protobuf_FOUND AND ONNX_INCLUDE_DIR AND ONNX_PROTO_LIBRARY)
  convoy_room(convoy_onnx EXCEPT "^without_onnx\\.cpp$")
  target_compile_definitions(convoy_onnx PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
  target_include_directories(convoy_onnx SYSTEM PRIVATE ${ONNX_INCLUDE_DIR})
  target_link_libraries(convoy_onnx PRIVATE ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
else()
  message(STATUS "Building without convoy export, which needs libonnx-dev and libprotobuf-dev")
  convoy_room(convoy_onnx EXCEPT "^onnx_bytes\\.cpp$")
endif()
target_link_libraries(convoy_onnx PRIVATE convoy_core)
target_link_libraries(convoy_launcher PRIVATE convoy_onnx)
