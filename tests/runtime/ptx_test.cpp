#include "core/runtime/ptx/target.hpp"

#include <gmock/gmock.h>

#include "core/runtime/device.hpp"
#include "core/runtime/ptx/packed_parameters.hpp"

namespace convoy::runtime {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string kernel_with_body(const std::string& body) {
  return ".target sm_90, texmode_independent\n"
         ".entry k(\n"
         "\t.param .u64 .ptr .global .align 4 k_param_0,\n"
         "\t.param .u32 k_param_1,\n"
         "\t.param .u64 .ptr .global .align 2 k_param_2\n"
         ")\n"
         ".reqntid 128, 1, 1\n"
         "{\n" +
         body + "}\n";
}

TEST(PackedParameters, KeepOnlyThePointersInUseAndGiveEachParameterASlot) {
  const std::string edited = with_packed_parameters(
      kernel_with_body("\tld.param.u64 \t%rd7, [k_param_2];\n\tld.param.s32 \t%rd8, [k_param_1];\n") + '\0');
  EXPECT_EQ(edited,
            std::string(".target sm_90, texmode_independent\n"
                        ".entry k(\n"
                        "\t.param .u64 .ptr .global .align 2 k_param_2,\n"
                        "\t.param .align 8 .b8 k_slots[24]\n"
                        ")\n"
                        ".reqntid 128, 1, 1\n"
                        "{\n"
                        "\tld.param.u64 \t%rd7, [k_param_2];\n"
                        "\t{ .reg .b64 offset; ld.param.u64 offset, [k_slots+16]; add.s64 %rd7, %rd7, offset; }\n"
                        "\tld.param.s32 %rd8, [k_slots+8];\n"
                        "}\n") +
                '\0');
  const PackedParameters packed = packed_parameters_of(edited).at("k");
  EXPECT_EQ(packed.count, 3U);
  EXPECT_THAT(packed.pointers, ElementsAre(2));
}

TEST(PackedParameters, LetLaterPointersShareTheFirstOnesBuffer) {
  const std::string edited = with_packed_parameters(
      kernel_with_body("\tld.param.u64 \t%rd7, [k_param_2];\n\tld.param.u64 \t%rd8, [k_param_0];\n"));
  EXPECT_THAT(edited, HasSubstr("[k_slots+0]; add.s64 %rd8, %rd8, offset; }"));
  EXPECT_THAT(edited,
              HasSubstr("[k_slots+16]; .reg .b64 shares, first; shr.s64 shares, offset, 63; "
                        "xor.b64 offset, offset, shares; ld.param.u64 first, [k_param_0]; "
                        "and.b64 first, first, shares; or.b64 %rd7, %rd7, first; add.s64 %rd7, %rd7, offset; }"));
  EXPECT_THAT(packed_parameters_of(edited).at("k").pointers, ElementsAre(0, 2));
}

TEST(PackedParameters, AreFoundForEachKernelOfAProgram) {
  const std::string second =
      ".entry bare()\n{\n}\n.entry other(\n\t.param .u64 .ptr .const .align 4 other_param_0,\n"
      "\t.param .f32 other_param_1\n)\n{\n\tld.param.u64 \t%rd1, [other_param_0];\n}\n";
  const std::string edited = with_packed_parameters(kernel_with_body("") + second);
  EXPECT_THAT(edited, HasSubstr("}\n.entry bare()\n{\n}\n.entry other(\n"));
  const auto packed = packed_parameters_of(edited);
  EXPECT_EQ(packed.size(), 2U);
  EXPECT_THAT(packed.at("k").pointers, ElementsAre());
  EXPECT_THAT(packed.at("other").pointers, ElementsAre(0));
  EXPECT_EQ(packed.at("other").count, 2U);
}

TEST(PackedParameters, LeaveTheFunctionsAfterAKernelAsTheyAre) {
  const std::string function =
      ".func peak(\n\t.param .b64 peak_param_0,\n\t.param .b64 peak_param_1\n)\n{\n"
      "\tld.param.u64 \t%rd1, [peak_param_0];\n\tld.param.f64 \t%fd1, [peak_param_1];\n}\n";
  const std::string kernel = kernel_with_body("\tld.param.u64 \t%rd7, [k_param_2];\n");
  EXPECT_NE(with_packed_parameters(kernel), kernel);
  EXPECT_EQ(with_packed_parameters(kernel + function), with_packed_parameters(kernel) + function);
}

TEST(PackedParameters, LeaveAloneWhatIsNotSimplyDeclaredAndLoaded) {
  const std::string takes_a_struct = ".entry other(\n\t.param .align 4 .b8 other_param_0[12]\n)\n{\n}\n";
  for (const std::string& ptx :
       {kernel_with_body("\tmov.b64 %rd1, k_param_1;\n"), kernel_with_body("\tld.param.u32 %r1, [k_param_2+4];\n"),
        kernel_with_body("\tld.param.u32 %r1, [k_param_2];\n"), kernel_with_body("") + takes_a_struct,
        std::string("\177ELF\n.entry ")}) {
    EXPECT_EQ(with_packed_parameters(ptx), ptx);
    EXPECT_TRUE(packed_parameters_of(ptx).empty());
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
