#include <eccodes.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "tests/unit/apps/examples/atmosphere/fixtures.hpp"

namespace meander::atmosphere {
namespace {

/// One of the messages that come with ecCodes.
std::string sample(const char* name, long level = 500) {
  codes_handle* handle = codes_grib_handle_new_from_samples(nullptr, name);
  if (handle == nullptr) throw std::runtime_error(std::string("ecCodes has no sample ") + name);
  codes_set_long(handle, "level", level);
  const void* bytes = nullptr;
  std::size_t size = 0;
  codes_get_message(handle, &bytes, &size);
  std::string message(static_cast<const char*>(bytes), size);
  codes_handle_delete(handle);
  return message;
}

struct heading {
  std::string time;
  std::string species;
  int level = 0;
  int truncation = 0;
};
MEANDER_FIELDS(heading, time, species, level, truncation)

struct reading {
  std::vector<int> levels;
  std::vector<std::string> faults;
};

reading read_grib(const std::string& bytes, std::initializer_list<setting> settings = {{"path", "in.grib"}}) {
  test_component source = component("grib_source", settings);
  source.write_file("in.grib", bytes);
  while (source.read()) continue;
  reading found{.faults = source.take_rejected()};
  for (const heading& each : source.take<heading>()) found.levels.push_back(each.level);
  return found;
}

TEST(grib_source, reads_both_editions_between_padding_and_bulletin_headings) {
  test_component source = component("grib_source", {{"path", "in.grib"}});
  source.write_file("in.grib", "\x01\r\r\n001\r\r\nHTXA50 ECMF\r\r\n" + sample("sh_pl_grib1", 850) +
                                   std::string(5000, '\0') + sample("sh_pl_grib2") + "\r\r\n\x03");
  while (source.read()) continue;
  const auto fields = source.take<heading>();
  ASSERT_EQ(fields.size(), 2U);
  EXPECT_EQ(std::tie(fields[0].time, fields[0].species, fields[0].level, fields[0].truncation),
            std::tuple("2007-03-23T12:00:00Z", "t", 850, 63));
  EXPECT_EQ(fields[1].level, 500);
  EXPECT_THAT(source.take_rejected(), ElementsAre());
}

TEST(grib_source, says_that_a_file_is_cut_short_wherever_it_ends) {
  for (const char* name : {"sh_pl_grib1", "sh_pl_grib2"}) {
    const std::string message = sample(name);
    for (const std::size_t kept : {1UL, 3UL, 4UL, 15UL, 16UL, 200UL, message.size() - 1}) {
      const reading found = read_grib(message + message.substr(0, kept));
      EXPECT_THAT(found.levels, ElementsAre(500)) << kept;
      EXPECT_THAT(found.faults, ElementsAre(HasSubstr("cut short"))) << kept;
    }
  }
}

TEST(grib_source, names_each_bad_message_and_goes_on) {
  const std::string good = sample("sh_pl_grib2");
  const reading found = read_grib(sample("regular_ll_pl_grib2") + good.substr(0, 3000) + good + "X" +
                                  good.substr(1) + sample("sh_pl_grib1", 850));
  EXPECT_THAT(found.levels, ElementsAre(500, 850));
  EXPECT_THAT(found.faults, ElementsAre(HasSubstr("not spectral: its gridType is 'regular_ll'"),
                                        HasSubstr("does not end in 7777"), HasSubstr("no GRIB message")));
  EXPECT_THAT(read_grib("").faults, ElementsAre(HasSubstr("holds no GRIB message")));
  EXPECT_THAT(read_grib("a,b\n1,2\n").faults, ElementsAre(HasSubstr("holds no GRIB message")));
}

TEST(grib_source, survives_damage_to_any_byte_of_a_header) {
#ifdef __SANITIZE_ADDRESS__
  // ecCodes loses memory of its own on some damaged messages, and gives its caller nothing to free.
  const __lsan::ScopedDisabler known_leak;
#endif
  for (const char* name : {"sh_pl_grib1", "sh_pl_grib2"}) {
    const std::string message = sample(name);
    for (std::size_t at = 0; at < 170; ++at) {
      for (const char flipped : {'\x01', '\xff'}) {
        std::string damaged = message;
        damaged[at] = static_cast<char>(damaged[at] ^ flipped);
        const reading found = read_grib(damaged + message);
        ASSERT_EQ(found.levels.size() + found.faults.size(), 2U) << name << " byte " << at;
        ASSERT_EQ(found.levels.back(), 500) << name << " byte " << at;
      }
    }
  }
}

TEST(grib_source, reads_only_the_view_and_offers_the_rest) {
  const std::string bytes = sample("sh_pl_grib1", 850) + sample("sh_pl_grib1", 500);
  EXPECT_THAT(read_grib(bytes, {{"path", "in.grib"}, {"view", {{"species", "q"}}}}).levels, ElementsAre());

  test_component source =
      component("grib_source", {{"path", "in.grib"}, {"menu", true}, {"view", {{"levels", 500}}}});
  source.write_file("in.grib", bytes);
  while (source.read()) continue;
  EXPECT_THAT(source.take_json(), ElementsAre(testing::AllOf(
                                      HasSubstr(R"("level":500)"),
                                      testing::EndsWith(R"("all_species":["t"],"all_levels":[850,500]})"))));
}

TEST(grib_source, resumes_unless_the_file_has_changed) {
  test_component source = component("grib_source", {{"path", "in.grib"}});
  source.write_file("in.grib", sample("sh_pl_grib1", 850) + sample("sh_pl_grib1", 500));
  source.read(1);
  source.take_json();
  source.checkpoint();
  source.crash();
  while (source.read()) continue;
  EXPECT_THAT(source.take<heading>(), ElementsAre(testing::Field(&heading::level, 500)));

  source.write_file("in.grib", sample("sh_pl_grib1", 700) + sample("sh_pl_grib1", 500));
  EXPECT_THAT(
      [&] {
        source.crash();
        source.read();
      },
      testing::ThrowsMessage<fatal_error>(HasSubstr("has changed")));
}

TEST(atmosphere_model, starts_from_a_real_field_cut_to_its_truncation) {
  test_component file = component("grib_source", {{"path", "in.grib"}});
  test_component model = component("atmosphere_model", {{"initial", "in.grib"}, {"truncation", 2}});
  for (test_component* each : {&file, &model}) {
    each->write_file("in.grib", sample("sh_ml_grib2"));
    each->read(1);
  }
  const numbers all = file.take<spectrum>().at(0).coefficients;
  EXPECT_THAT(model.take<spectrum>().at(0).coefficients,
              ElementsAre(all[0], all[1], all[2], all[3], all[4], all[5], all[128], all[129], all[130],
                          all[131], all[254], all[255]));
}

}  // namespace
}  // namespace meander::atmosphere
