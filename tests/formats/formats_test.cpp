#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "formats/cfg/cfg.h"
#include "formats/cfg/suggest.h"
#include "formats/data.h"
#include "formats/image_list.h"
#include "formats/labels.h"
#include "formats/names.h"
#include "formats/npy.h"
#include "formats/text.h"
#include "support/files.h"

namespace dusknet::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

class Formats : public ::testing::Test {
protected:
    fs::path file(std::string_view bytes) const { return folder.write("file", bytes); }
    static std::vector<std::string> lines(const fs::path& path) { return read_lines(path, "a test file"); }

    /// Each case is a file's bytes and a part of the error that `read` must give for it.
    void expect_errors(const std::function<void(const fs::path&)>& read, const Cases& cases) const {
        for (const auto& entry : cases)
            EXPECT_THAT(error_from([&] { read(file(entry.first)); }), HasSubstr(entry.second));
    }

    TemporaryFolder folder;
};

TEST_F(Formats, TextIsTheSameHoweverItWasSaved) {
    for (const char* text : {"a b\n\nc\n", "a b\r\n\r\nc", "\xEF\xBB\xBF\ta b \n \t\nc\t\n", "a b\r\rc\r"}) {
        EXPECT_THAT(lines(file(text)), ElementsAre("a b", "", "c"));
    }
}

TEST_F(Formats, WhatIsNotTextIsNamed) {
    expect_errors(lines, {{"\xFF\xFEx\0"s, "UTF-16"},
                          {"x\0y"s, "is binary, not a test file"},
                          {"<HTML>", "HTML page"},
                          {std::string(max_text_bytes + 1, 'x'), "over the limit of 16 MiB"}});
    EXPECT_THAT(error_from([&] { lines(folder.path()); }), HasSubstr("is a folder"));
    EXPECT_THAT(error_from([&] { lines(folder.path() / "absent"); }), HasSubstr("absent: no such file"));
}

TEST(Numbers, MustBeTheWholeText) {
    EXPECT_EQ(parse_real("+.5"), 0.5);
    EXPECT_EQ(parse_real("1e-1"), 0.1);
    EXPECT_EQ(parse_integer("-3.0"), -3);
    for (const char* text : {"", "1,5", "1 6", "3x", "nan", "inf", "1e999", "+-1"})
        EXPECT_FALSE(parse_real(text)) << text;
    for (const char* text : {"0.9", "1e30"}) EXPECT_FALSE(parse_integer(text)) << text;
}

TEST(Suggest, FindsSlipsButNotStrangers) {
    const std::vector<std::string_view> words{"size", "stride", "thresh", "batch_normalize"};
    for (const auto& [slip, word] :
         Cases{{"szie", "size"}, {"STRIDE", "stride"}, {"threshold", "thresh"}, {"batch_norm", "batch_normalize"}}) {
        EXPECT_EQ(nearest_word(slip, words), word);
    }
    EXPECT_EQ(suggest("banana", words), "use one of: size, stride, thresh, batch_normalize");
}

TEST_F(Formats, CfgKeepsLinesAndTheFirstOfDuplicates) {
    const Cfg cfg = read_cfg(file("# top\n[net]\n;a=1\n [ route ] # why\nlayers = -1, 4 ###P3\nlayers=2\nstray\n"));
    const Section& route = cfg.layers.at(0);
    EXPECT_TRUE(cfg.net.settings.empty());
    EXPECT_EQ(route.name, "route");
    EXPECT_EQ(route.find("layers")->value, "-1, 4");
    EXPECT_EQ(route.location_of("layers").line, 5);
    EXPECT_THAT(cfg.warnings.at(0).text(), HasSubstr(":7: 'stray' is skipped"));
    expect_errors(read_cfg, {{"", "is empty"},
                             {"a=1\n[net]", ":1: 'a=1' comes before any section"},
                             {"[conv]", "starts with [net]"},
                             {"[net]", "has no layers"},
                             {"[net]\n[conv", ":2: '[conv' is not"}});
}

TEST_F(Formats, CfgNumbersMayBeFollowedByWhatDarknetDoesNotRead) {
    for (const std::string line : {"filters=18 // 3*(1+5)", "filters=18;", "filters=18\xC2\xA0"}) {
        EXPECT_EQ(read_cfg(file("[net]\n[conv]\n" + line)).layers.at(0).settings.at(0).value, "18");
    }
}

TEST_F(Formats, DataChecksOnlyWhatIsAskedFor) {
    const fs::path names = folder.write("my C#/é.names", "a");
    const DataFile data(file("classes = 3 # three\n#top=1\nnames=my C#/é.names\ntrain=stale.txt\nvaild=x\ntop=many"));
    EXPECT_EQ(data.count("classes"), 3);
    EXPECT_EQ(data.names_file(), names);
    EXPECT_THAT(error_from([&] { data.file("train"); }), HasSubstr(":4: train=stale.txt does not exist"));
    EXPECT_THAT(error_from([&] { data.file("valid"); }), HasSubstr("has no valid"));
    EXPECT_THAT(error_from([&] { data.count("top"); }), HasSubstr(":6: cannot have 'top=many'"));
    EXPECT_THAT(data.warnings().at(0).text(), HasSubstr("did you mean 'valid'?"));
    expect_errors([](const fs::path& path) { DataFile{path}; },
                  {{"[net]\nwidth=1", "is a cfg file"}, {"cat", "no key=value"}});
}

TEST_F(Formats, OutputFoldersMayBeSpeltAsOnWindows) {
    const DataFile data(file("backup = \"my runs\\first\"\nresults = out\\"));
    EXPECT_EQ(data.backup_folder(), "my runs/first");
    EXPECT_EQ(data.text("results"), "out/");
}

TEST_F(Formats, AnInnerBlankNameIsAClassOnlyIfTheCountThenMatches) {
    const fs::path names = file("stop sign\n\n#2\n\n\n");
    EXPECT_THAT(read_names(names, 2), ElementsAre("stop sign", "#2"));
    EXPECT_THAT(read_names(names, 3), ElementsAre("stop sign", "1", "#2"));
    EXPECT_THAT(error_from([&] { read_names(names, 4); }), HasSubstr("has 2 names, but the network has 4 classes"));
    EXPECT_THAT(error_from([&] { read_names(names, 1); }), HasSubstr("the network has 1 class;"));
}

TEST_F(Formats, ListsAreRelativeToTheWorkingDirectoryOrToTheList) {
    const fs::path image = folder.write("data/my images/a.JPG", "");
    const std::string list =
        fs::relative(image).string() + "\n\nmy images/a.JPG\ndata/my images/a.JPG\n\"my images\\a.JPG\"\nabsent.jpg";
    const std::vector<std::string> paths = read_image_list(folder.write("data/list.txt", list));
    ASSERT_EQ(paths.size(), 5);
    for (int i = 0; i < 4; ++i) EXPECT_TRUE(fs::equivalent(paths[i], image)) << i;
    EXPECT_EQ(paths[4], "absent.jpg");
    expect_errors(read_image_list, {{"\n", "lists no images"}});
}

TEST_F(Formats, LabelsAreBesideTheImageOrUnderLabels) {
    for (const auto& [image, label] : Cases{{"a/x.1.JPEG", "a/x.1.txt"},
                                            {"b/images/val/x.png", "b/labels/val/x.txt"},
                                            {"c/JPEGImages/x.jpg", "c/labels/x.txt"},
                                            {"d/x.jpg", "d/labels/x.txt"}}) {
        EXPECT_FALSE(find_label_file(folder.path() / image));
        const fs::path expected = folder.write(label, "");
        EXPECT_EQ(find_label_file(folder.path() / image), expected);
    }
}

TEST_F(Formats, LabelsAreFoundFromInsideTheImagesFolder) {
    const fs::path expected = folder.write("set/labels/val/x.txt", "");
    const fs::path started_in = fs::current_path();
    fs::current_path(folder.write("set/images/val/x.jpg", "").parent_path());
    const std::optional<fs::path> found = find_label_file("x.jpg");
    fs::current_path(started_in);
    EXPECT_TRUE(found && fs::equivalent(*found, expected));
}

TEST_F(Formats, LabelsTakeAnySpellingOfANumber) {
    const Label label{1, 0.5F, 0.25F, 0.1F, 1};
    EXPECT_THAT(read_labels(file("1.0\t.5  0.25 1e-1 1\n\n1 0,5 0,25 0,1 1,0"), 2), ElementsAre(label, label));
    expect_errors([](const fs::path& path) { read_labels(path, 2); },
                  {{"\n0 .5 .5 .1", ":2: has 4 columns"},
                   {"2 .5 .5 .1 .1", "class 2 is out of range"},
                   {"dog .5 .5 .1 .1", "'dog' is not a class number"},
                   {"0 120 80 30 30", "divide pixel coordinates"},
                   {"0 .5 .5 -.1 .1", "negative size"},
                   {"0 nan .5 .1 .1", "not a number"}});
    std::vector<Diagnostic> problems;
    EXPECT_EQ(read_labels(file("x\n0 .5 .5 .1 .1\ny"), 2, problems).size(), 1);
    EXPECT_EQ(problems.size(), 2);
}

std::string npy(const std::string& type, const std::string& order, const std::string& shape, size_t bytes) {
    const std::string header =
        "{'descr': '" + type + "', 'fortran_order': " + order + ", 'shape': (" + shape + "), }\n";
    return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + std::string(bytes, '\0');
}

TEST_F(Formats, NpyHoldsOneFloatImage) {
    Tensor tensor(Shape{3, 1, 2});
    tensor.values = {1, 2, 3, 4, 5, 6};
    OutputFile output(folder.path() / "out.npy");
    write_npy(output, tensor);
    output.commit();
    EXPECT_EQ(read_npy(output.path()).values, tensor.values);
    EXPECT_EQ(read_npy(output.path()).shape, tensor.shape);
    EXPECT_EQ(read_npy(file(npy("<f4", "False", "1, 3, 1, 2", 24))).shape, tensor.shape);
    expect_errors(read_npy, {{"text", "is not a .npy file"},
                             {npy("<f8", "False", "1, 1, 1", 8), "float32"},
                             {npy("<f4", "True", "1, 1, 1", 4), "Fortran"},
                             {npy("<f4", "False", "2, 1, 1, 1", 8), "(2, 1, 1, 1)"},
                             {npy("<f4", "False", "3, 60000, 60000", 4), "has 4 bytes of values"}});
}

TEST_F(Formats, AnOutputAppearsWholeOrNotAtAll) {
    const fs::path path = file("old");
    OutputFile(path).write("abandoned");
    EXPECT_THAT(lines(path), ElementsAre("old"));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);

    fs::create_symlink(path, folder.path() / "link");
    OutputFile output(folder.path() / "link");
    output.write("new");
    EXPECT_THAT(lines(path), ElementsAre("old"));
    output.commit();
    EXPECT_THAT(lines(path), ElementsAre("new"));
}

TEST_F(Formats, AnUnfinishedOutputHasNoNameForAKilledProcessToLeave) {
    const int unnamed = open(folder.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
    if (unnamed < 0) GTEST_SKIP() << "needs a file system with O_TMPFILE";
    close(unnamed);
    const std::string large(1 << 20, 'x');
    OutputFile output(folder.path() / "out");
    for (const std::string& piece : {"a\n"s, large, "\nb"s}) output.write(piece);
    EXPECT_TRUE(fs::is_empty(folder.path()));
    output.commit();
    EXPECT_TRUE(lines(output.path()) == (std::vector<std::string>{"a", large, "b"}));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Formats, AnUnwritableOutputIsFoundWhenItIsOpened) {
    EXPECT_THAT(error_from([&] { OutputFile{folder.path() / "absent/out"}; }), HasSubstr("create its folder first"));
    EXPECT_THAT(error_from([&] { OutputFile{folder.path()}; }), HasSubstr("name a file in it"));
    EXPECT_THAT(error_from([&] { OutputFile(folder.path() / "./file", std::vector{file("")}); }),
                HasSubstr("also an input"));
    EXPECT_THAT(error_from([&] { create_output_folder(file("")); }), HasSubstr("cannot be written"));
}

TEST(OutputFile, WritesToStandardOutputInPlace) {
    ::testing::internal::CaptureStdout();
    OutputFile output("/dev/stdout");
    output.write("text");
    output.commit();
    EXPECT_EQ(::testing::internal::GetCapturedStdout(), "text");
}

TEST(OutputFile, ReportsAFullDisk) {
    if (!fs::is_character_file("/dev/full")) GTEST_SKIP() << "needs /dev/full";
    EXPECT_THAT(error_from([] { OutputFile("/dev/full").write("x"); }), HasSubstr("free some space"));
}

}  // namespace
}  // namespace dusknet::testing
