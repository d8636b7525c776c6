#include <convoy/functional.hpp>

#include "tests/api/fixtures.hpp"

namespace convoy::testing {
namespace {

TEST(Functional, GivesTheModelOfTheSameLayersInAList) {
  const Symbol image = Input({2, 4, 3});
  const Symbol stem = Conv2D(4, 1).named("stem")(image);
  const Symbol sum = Add()({stem, SelfAttention(2)(LayerNorm()(stem))});
  Sequential graph = convoy::Model(image, Dense(3)(Flatten()(Concatenate()({sum, image}))), toy_options());

  Sequential list(toy_options());
  list.add(Conv2D(4, 1).named("stem")).add(LayerNorm()).add(SelfAttention(2)).add(Add().from({"stem", "2"}));
  list.add(Concatenate().from({"3", "input"})).add(Flatten()).add(Dense(3));
  const Toy toy;
  EXPECT_EQ(values_of(graph.predict(toy.images)), values_of(list.predict(toy.images)));
  EXPECT_EQ(values_of(graph.weights()), values_of(list.weights()));
}

TEST(Functional, RefusesAGraphThatItsInputDoesNotFeed) {
  const Symbol first = Input({4}), second = Input({4}), sum = Add()({first, second});
  EXPECT_THAT([&] { convoy::Model(first, sum); }, refuses("another Input"));
  EXPECT_THAT([&] { convoy::Model(sum, Dense(2)(sum)); }, refuses("a symbol that Input made"));
}

}  // namespace
}  // namespace convoy::testing
