# Defines the target convoy::onnx, if ONNX and protobuf are installed. The installed package includes this file too.
# ONNXConfig.cmake fails if any of its other libraries is missing, so the one that is needed is found directly.
find_package(Protobuf QUIET)
find_path(ONNX_INCLUDE_DIR onnx/onnx_pb.h)
find_library(ONNX_PROTO_LIBRARY onnx_proto)

if(Protobuf_FOUND AND ONNX_INCLUDE_DIR AND ONNX_PROTO_LIBRARY AND NOT TARGET convoy::onnx)
  add_library(convoy::onnx UNKNOWN IMPORTED)
  set_target_properties(convoy::onnx PROPERTIES
    IMPORTED_LOCATION ${ONNX_PROTO_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${ONNX_INCLUDE_DIR}
    INTERFACE_LINK_LIBRARIES protobuf::libprotobuf)
endif()
