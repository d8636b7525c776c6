#include "launcher/report/chart.hpp"
#include "launcher/report/confusion_view.hpp"
#include "launcher/report/page.hpp"
#include "tests/launcher/support.hpp"

namespace convoy::launcher {
namespace {

RunData stored_run() { return read_run(testing::source_folder() / "tests/launcher/files/run_v1"); }

TEST(Report, OverlaysRunsAndListsWhatDiffers) {
  RunData other = stored_run();
  EXPECT_EQ(other.steps_per_epoch, 3);
  other.settings["optimizer.lr"] = "0.7";
  const std::string page = report_page({stored_run(), other});
  for (const char* part : {"Loss", "Accuracy", "Learning rate", "Speed", "Time", "Confusion", "<td>0.7</td>"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  for (const char* part : {"train.epochs", "http", "<script", "src=", "nan"}) EXPECT_THAT(page, Not(HasSubstr(part)));
}

TEST(Report, NamesStayText) {
  const std::string markup = R"("><i>&)";
  for (const size_t classes : {3, 100}) {
    RunData run = stored_run();
    run.name = run.ending = run.settings["model.freeze"] = markup;
    run.confusion.classes.assign(classes, markup);
    run.confusion.cells.push_back({0, 1, 5});
    EXPECT_THAT(report_page({run, stored_run()}),
                AllOf(HasSubstr("&#34;&#62;&#60;i&#62;&#38;"), Not(HasSubstr("<i>"))));
  }
}

TEST(Report, GivesEachClassItsFigures) {
  const std::string html =
      class_figures_html({.classes = {"a", "b", "unseen"}, .cells = {{0, 0, 3}, {0, 1, 1}, {1, 1, 1}}});
  EXPECT_THAT(html, ::testing::ContainsRegex(
                        ">b<.*>1<.*>50.00%<.*>100.00%<.*>66.67%<.*>a<.*>4<.*>100.00%<.*>75.00%<.*>85.71%<"));
  EXPECT_THAT(html, Not(HasSubstr("unseen")));
}

TEST(Report, TakesARunThatIsStillBeingWritten) {
  const testing::ScratchFolder folder;
  const std::string rows = R"({"kind": "step", "step": 1, "epoch": 1, "loss": null, "lr": 0})"
                           "\n"
                           R"({"kind": "st)";
  save(folder / "metrics.jsonl", rows);
  EXPECT_THAT(report_page({read_run(folder.path())}), AllOf(HasSubstr("Nothing recorded"), Not(HasSubstr("nan"))));
  save(folder / "metrics.jsonl", rows + "\n");
  EXPECT_THAT(refusal_of([&] { read_run(folder.path()); }), HasSubstr("metrics.jsonl:2: "));
  EXPECT_THAT(refusal_of([&] { read_run(folder / "absent"); }), HasSubstr("has no metrics.jsonl"));
}

TEST(Report, ALongCurveStaysSmall) {
  Curve curve;
  for (int step = 0; step < 100'000; ++step) curve.points.push_back({step + 1.0, 1 / (step + 1.0)});
  EXPECT_LT(line_chart({curve}, "step", true).size(), 10'000U);
}

}  // namespace
}  // namespace convoy::launcher
