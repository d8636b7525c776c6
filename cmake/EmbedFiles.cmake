# Run as a script: writes OUTPUT, which defines FUNCTION as a table of every file below FOLDER that matches PATTERN.
file(GLOB_RECURSE paths RELATIVE ${FOLDER} ${FOLDER}/${PATTERN})
list(SORT paths)
list(LENGTH paths count)
set(rows "")
foreach(path IN LISTS paths)
  file(READ ${FOLDER}/${path} text)
  # The suffix gives the length. Counting it would pass clang's limit on the steps of a constant expression.
  string(APPEND rows "    EmbeddedFile{\"${path}\", R\"convoy_file(${text})convoy_file\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <array>

#include \"core/runtime/embedded_files.hpp\"

std::span<const convoy::runtime::EmbeddedFile> convoy::runtime::${FUNCTION}() {
  using namespace std::string_view_literals;
  static constexpr std::array<EmbeddedFile, ${count}> files{
${rows}  };
  return files;
}
")
