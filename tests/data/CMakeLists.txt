foreach(package ZLIB JPEG PNG)
  find_package(${package} REQUIRED)
endforeach()
convoy_tests(data_tests ZLIB::ZLIB JPEG::JPEG PNG::PNG)
