#include "core/runtime/ptx.hpp"

#include <gmock/gmock.h>

#include "core/runtime/device.hpp"

namespace convoy::runtime {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string kernel_with_body(const std::string& body) {
  return ".target sm_90, texmode_independent\n"
         ".entry k(\n"
         "\t.param .u64 .ptr .global .align 4 k_param_1,\n"
         "\t.param .u64 k_param_10,\n"
         "\t.param .u64 .ptr .global .align 2 k_param_2\n"
         ")\n"
         ".reqntid 128, 1, 1\n"
         "{\n" +
         body + "}\n";
}

TEST(Ptx, AddsAnOffsetToEachPointerAndToNothingElse) {
  const std::string edited = with_offset_parameters(
      kernel_with_body("\tld.param.u64 \t%rd7, [k_param_1];\n\tld.param.u64 \t%rd8, [k_param_10];\n") + '\0');
  EXPECT_THAT(edited, HasSubstr("k_param_2,\n\t.param .u64 k_param_1_offset,\n\t.param .u64 k_param_2_offset\n)\n"));
  EXPECT_THAT(edited, HasSubstr("[k_param_1_offset]; add.s64 %rd7, %rd7, offset;"));
  EXPECT_THAT(edited, Not(HasSubstr("k_param_10_offset")));
  EXPECT_TRUE(edited.ends_with(std::string("}\n") + '\0'));
}

TEST(Ptx, LeavesAloneAPointerThatIsNotSimplyLoaded) {
  for (const char* use : {"\tmov.b64 %rd1, k_param_1;\n", "\tld.param.u32 %r1, [k_param_2+4];\n"}) {
    EXPECT_EQ(with_offset_parameters(kernel_with_body(use)), kernel_with_body(use));
  }
}

TEST(Ptx, RetargetsOnlyFromSm90) {
  const std::string edited =
      with_register_cap(retargeted_to_sm90a(kernel_with_body("//HOPPER wgmma.fence.sync.aligned;\n")),
                        ProgramSource{}.define("RESIDENT_GROUPS", 3));
  EXPECT_THAT(edited, HasSubstr(".target sm_90a,"));
  EXPECT_THAT(edited, HasSubstr(".minnctapersm 3\n.reqntid 128, 1, 1\n{\nwgmma.fence"));
  EXPECT_THROW(retargeted_to_sm90a(".target sm_100, texmode_independent\n"), BuildError);
}

}  // namespace
}  // namespace convoy::runtime
