#include "dataset/dataset.h"

#include <gmock/gmock.h>

#include "image/fixtures.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> texts_of(const std::vector<Diagnostic>& diagnostics) {
    std::vector<std::string> texts(diagnostics.size());
    std::ranges::transform(diagnostics, texts.begin(), &Diagnostic::text);
    return texts;
}

class Datasets : public ::testing::Test {
protected:
    Datasets() {
        for (const char* name : {"a.ppm", "b.ppm", "c.ppm"}) folder.write(name, pnm_of(noise_image({4, 4}, 3)));
    }

    TemporaryFolder folder;
    std::filesystem::path list = folder.write("list", "a.ppm\nb.ppm\nc.ppm\n");
};

TEST_F(Datasets, AnImageWithoutALabelFileShowsNothing) {
    folder.write("a.txt", "1 .5 .5 .2 .2\n1 .4 .4 .1 .1\n");
    folder.write("b.txt", "");
    const Dataset dataset = read_dataset(list, 2);
    EXPECT_EQ(dataset.images.size(), 3);
    EXPECT_THAT(dataset.labels_per_class, ElementsAre(0, 2));
    EXPECT_EQ(dataset.labels(0).back(), (Label{1, .4F, .4F, .1F, .1F}));
    EXPECT_TRUE(dataset.labels(2).empty());
    EXPECT_THAT(texts_of(dataset.warnings), ElementsAre(AllOf(HasSubstr("1 of 3 images"), HasSubstr("c.ppm"))));
    EXPECT_TRUE(check_dataset(list, 2, 2).errors.empty());
}

TEST_F(Datasets, NoLabelFileAtAllIsAnError) {
    EXPECT_THAT(error_from([&] { read_dataset(list, 2); }), HasSubstr("no label file for 3 of 3 images"));
}

TEST_F(Datasets, ACheckReportsEverythingAtOnce) {
    folder.write("a.txt", "7 .5 .5 .2 .2\n0 .5 .5 .2 .2\n0 320 240 50 50\n0 .5 .5\n");
    folder.write("b.ppm", "....ftypheic");
    std::filesystem::remove(folder.path() / "c.ppm");
    const DatasetCheck check = check_dataset(list, 2, 2);
    EXPECT_THAT(
        texts_of(check.errors),
        ElementsAre(HasSubstr("a.txt:1:"), AllOf(HasSubstr("a.txt:3:"), HasSubstr("pixel")), HasSubstr("a.txt:4:"),
                    HasSubstr("b.ppm: this is a HEIC"), HasSubstr("c.ppm: cannot open")));
    EXPECT_THAT(check.dataset.labels_per_class, ElementsAre(1, 0));
    EXPECT_THAT(error_from([&] { read_dataset(list, 2); }), HasSubstr("a.txt:1:"));
}

TEST_F(Datasets, ACheckReportsAMissingList) {
    EXPECT_THAT(texts_of(check_dataset(folder.path() / "absent", 2, 2).errors), ElementsAre(HasSubstr("absent")));
}

}  // namespace
}  // namespace dusknet::testing
