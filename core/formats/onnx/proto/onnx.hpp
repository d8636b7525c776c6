#pragma once

// The library's headers must be read with the settings that it was built with.
#define ONNX_NAMESPACE onnx
#define ONNX_ML 1
#include <onnx/onnx_pb.h>
