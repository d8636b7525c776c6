# Defines the target convoy::NAME for each library behind an optional file reader, if it is installed.
# Not all of them ship a CMake package. The installed package includes this file too.
function(convoy_find_reader name header)
  find_library(CONVOY_${name}_LIBRARY ${name})
  find_path(CONVOY_${name}_HEADERS ${header})
  if(CONVOY_${name}_LIBRARY AND CONVOY_${name}_HEADERS AND NOT TARGET convoy::${name})
    add_library(convoy::${name} UNKNOWN IMPORTED)
    set_target_properties(convoy::${name} PROPERTIES
      IMPORTED_LOCATION ${CONVOY_${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${CONVOY_${name}_HEADERS})
  endif()
endfunction()

convoy_find_reader(csv csv.h)
convoy_find_reader(utf8proc utf8proc.h)
convoy_find_reader(tiff tiffio.h)
convoy_find_reader(webp webp/decode.h)
convoy_find_reader(webpdemux webp/demux.h)
convoy_find_reader(zip zip.h)
