# Run as a script: writes OUTPUT, a C++ table of every .cl file below FOLDER.
file(GLOB_RECURSE paths RELATIVE ${FOLDER} ${FOLDER}/*.cl)
list(SORT paths)
set(rows "")
foreach(path IN LISTS paths)
  file(READ ${FOLDER}/${path} text)
  string(APPEND rows "    {\"${path}\", R\"convoy_kernel(${text})convoy_kernel\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"core/runtime/embedded_files.hpp\"

std::span<const convoy::runtime::EmbeddedFile> convoy::runtime::embedded_kernels() {
  static constexpr EmbeddedFile files[] = {
${rows}  };
  return files;
}
")
