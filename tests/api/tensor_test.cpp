#include "tests/api/fixtures.hpp"

namespace convoy::testing {
namespace {

using ::testing::ElementsAre;

TEST(TensorTest, ChecksItsShapeAndType) {
  EXPECT_THAT([] { Tensor({2, 3}, {1.0F, 2.0F}); }, refuses("[2, 3] needs 6 values, but 2 were given"));
  EXPECT_THAT([] { Tensor({-1, -1}, {1}); }, refuses("negative"));
  EXPECT_THAT([] { Tensor({int64_t{1} << 32, int64_t{1} << 32}, std::vector<int>()); }, refuses("but 0 were given"));
  EXPECT_THAT([] { Tensor({1}, {7}).floats(); }, refuses("call ints()"));
  EXPECT_EQ(Tensor().size(), 0);
}

TEST(TensorTest, MovesToADeviceAndBack) {
  const Device device(list_devices().at(0).number);
  Tensor tensor({3}, {1.0F, 2.0F, 3.0F});
  EXPECT_TRUE(tensor.to_device(device).on_device());
  EXPECT_THAT([&] { tensor.floats(); }, refuses("call to_host()"));
  EXPECT_THAT(values_of(tensor.to_device(Device(0)).to_host()), ElementsAre(1, 2, 3));
  EXPECT_EQ(Tensor({1}, {7}).to_device(device).to_host().ints()[0], 7);
  EXPECT_EQ(Tensor().to_device(device).to_host().size(), 0);
}

TEST(TensorTest, CopiesOnADeviceAreIndependent) {
  const Device device(0);
  Tensor first({2}, {1.0F, 2.0F});
  Tensor second = first.to_device(device);
  first.to_host().floats()[0] = 9;
  first.to_device(device);
  EXPECT_THAT(values_of(second.to_host()), ElementsAre(1, 2));
  EXPECT_THAT(values_of(first.to_host()), ElementsAre(9, 2));
}

}  // namespace
}  // namespace convoy::testing
