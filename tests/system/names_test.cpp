// Jobs whose names or keys do not quite fit their files.

#include <fmt/core.h>

#include <array>
#include <csignal>

#include "tests/system/process_cluster.hpp"
#include "tests/system/program.hpp"

namespace meander {
namespace {

class a_job : public testing::Test {
 protected:
  /// The component `last` is printed.
  void is(const std::string& components) const {
    here.write("job.yaml",
               "job: j\ncomponents:\n" + components + "\n  out: {type: file_sink, input: last, path: '-'}\n");
  }
  ending run(const words& flags = {}) const { return here.meander(words{"run", "job.yaml"} + flags); }
  ending check(const words& flags = {}) const { return here.meander(words{"check", "job.yaml"} + flags); }
  ending pipe(const std::string& file, const words& flags = {}) const {
    return here.meander(words{"run", "job.yaml", "--fresh", "--set=in.path=-"} + flags,
                        {"sh", "-c", "cat " + file + R"( | "$@")", "sh"});
  }
  std::string printed(const words& flags = {}) const {
    const ending done = run(flags);
    EXPECT_TRUE(ended(done, 0));
    return done.output;
  }

  workspace here;
};

TEST_F(a_job, is_refused_for_a_field_that_no_json_record_has) {
  here.write("in.jsonl", "{\"site\":\"a\",\"cfs\":2000}\n");
  here.write("sites.json", R"([{"site": "a", "name": "Dead Run"}])");
  for (const auto& [last, meant] : std::vector<std::pair<std::string, std::string>>{
           {"type: filter, input: in, where: csf > 1000", "cfs"},
           {"type: aggregate, input: in, key: stie, compute: {n: count(*)}", "site"},
           {"type: aggregate, input: in, compute: {n: sum(CFS)}", "cfs"},
           {"type: map, input: in, keep: [csf]", "cfs"},
           {"type: file_source, path: in.jsonl, time: csf", "cfs"},
           {"type: filter, input: named, where: nmae IS NULL", "name"}}) {
    is("  in: {type: file_source, path: in.jsonl}\n"
       "  named: {type: lookup, input: in, table: sites.json, key: site}\n  last: {" +
       last + "}");
    EXPECT_TRUE(ended(check(), 2, {"job.yaml:5", "did you mean '" + meant + "'"})) << last;
  }
  EXPECT_TRUE(ended(run(), 2, {"'nmae'", "optional_fields"}));
  EXPECT_EQ(here.must({"ls", "-A"}), "in.jsonl\njob.yaml\nsites.json\n");
}

TEST_F(a_job, is_refused_for_a_nested_field_that_no_record_has) {
  std::string lines;
  for (int count = 0; count < 5000; ++count)
    lines += R"({"p":{"mag":1,"at":[{"km":2}]},"text":"{\"x\":3}"})"
             "\n";
  here.write("in.jsonl", lines + R"({"p":{"mag":7,"felt":true}})");
  const auto has_last = [&](const std::string& last) {
    is("  in: {type: file_source, path: in.jsonl}\n  all: {type: map, input: in, fields: {one: 1}}\n"
       "  other: {type: map, input: in, fields: {p: parse_json(text)}}\n  kept: {type: map, input: in, keep: "
       "[p]}\n  last: {" +
       last + "}");
  };
  for (const auto& [last, meant] : std::vector<std::pair<std::string, std::string>>{
           {"type: filter, input: all, where: abs(p.mga) > 4", "p.mag"},
           {"type: filter, input: kept, where: p.mga > 4", "p.mag"},
           {"type: filter, input: all, where: 'p.at[0].kms > 4'", "p.at.km"},
           {"type: aggregate, input: all, key: p.fetl, compute: {n: count(*)}", "p.felt"},
           {"type: aggregate, input: all, compute: {n: max(p.magg)}", "p.mag"}}) {
    has_last(last);
    EXPECT_TRUE(ended(check(), 2, {"did you mean '" + meant + "'"})) << last;
  }
  EXPECT_TRUE(ended(check({"--set=in.optional_fields=[p.magg]"}), 0));
  has_last("type: filter, input: other, where: p.x = 3");
  EXPECT_TRUE(ended(check(), 0));
  has_last("type: filter, input: all, where: p.felt");
  EXPECT_EQ(printed(), R"({"p":{"mag":7,"felt":true},"one":1})"
                       "\n");
}

TEST_F(a_job, is_refused_for_a_member_that_a_renamed_joined_or_plain_field_lacks) {
  here.write("in.jsonl", R"({"t":"2024-05-01T10:00:00Z","k":1,"p":{"mag":1,"at":{"km":2}}})");
  here.write("other.jsonl", R"({"t":"2024-05-01T10:00:00Z","k":1,"p":{"depth":3}})");
  here.write("plain.csv", "k\n1\n");
  const auto has_filter = [&](const std::string& input, const std::string& path) {
    is(
        fmt::format("  in: {{type: file_source, path: in.jsonl, time: t}}\n"
                    "  other: {{type: file_source, path: other.jsonl, time: t}}\n"
                    "  plain: {{type: file_source, path: plain.csv}}\n"
                    "  moved: {{type: map, input: in, fields: {{q: p, place: p.at}}, keep: [k]}}\n"
                    "  both: {{type: join, input: [in, other], key: k, within: 1h}}\n"
                    "  found: {{type: lookup, input: in, table: other.jsonl, key: k}}\n"
                    "  last: {{type: filter, input: {}, where: {} > 0}}",
                    input, path));
  };
  for (const auto& [input, right, wrong] :
       std::vector<std::array<std::string, 3>>{{"moved", "q.mag", "q.mga"},
                                               {"moved", "place.km", "place.mag"},
                                               {"both", "other_p.depth", "other_p.mag"},
                                               {"both", "p.mag", "p.depth"},
                                               {"found", "found_p.depth", "found_p.detph"},
                                               {"in", "k", "k.mag"},
                                               {"in", "p.mag", "p.mag.x"},
                                               {"plain", "k", "k.mag"}}) {
    has_filter(input, right);
    EXPECT_TRUE(ended(check(), 0)) << right;
    has_filter(input, wrong);
    EXPECT_TRUE(ended(check(), 2, {"unknown field '" + wrong + "'"}));
  }
  has_filter("moved", "q.felt");
  EXPECT_TRUE(ended(check({"--set=in.optional_fields=[p.felt]"}), 0));
}

TEST_F(a_job, fails_for_a_nested_field_that_standard_input_never_had) {
  here.write("in.jsonl", "{\"k\":1,\"p\":{\"mag\":1}}\n{\"k\":2,\"p\":{\"at\":[{\"km\":2}]}}\n");
  for (const auto& [last, phrase] : std::vector<std::pair<std::string, std::string>>{
           {"type: filter, where: p.mga > 0", "did you mean 'p.mag'"},
           {"type: filter, where: 'p.at[0].kms > 0'", "'p.at.kms'"},
           {"type: map, keep: [k.mag]", "'k.mag'"},
           {"type: aggregate, key: p.mga, compute: {n: count(*)}", "did you mean 'p.mag'"}}) {
    is("  in: {type: file_source}\n  last: {input: in, on_error: skip, " + last + "}");
    EXPECT_TRUE(ended(pipe("in.jsonl"), 1, {"optional_fields", phrase})) << last;
  }
  EXPECT_TRUE(ended(pipe("in.jsonl", {"--set=in.optional_fields=[p.mga]"}), 0));
  is("  in: {type: file_source}\n  last: {type: filter, input: in, where: 'p.at[0].km > 0'}");
  const ending rare = pipe("in.jsonl");
  EXPECT_TRUE(ended(rare, 0));
  EXPECT_EQ(count_lines(rare.output), 1U);
}

TEST_F(a_job, fails_when_a_followed_file_that_was_empty_fills_without_its_field) {
  is("  in: {type: file_source, path: in.jsonl, follow: true}\n  last: {type: filter, input: in}");
  const std::string record = "{\"cfs\":1,\"p\":{\"mag\":1}}\n";
  for (const auto& [name, records, phrase] :
       std::vector<std::array<std::string, 3>>{{"csf", record, "did you mean 'cfs'"},
                                               {"p.mga", record, "did you mean 'p.mag'"},
                                               {"alarm", numbered_events(0, 10'000), "'alarm'"}}) {
    here.write("in.jsonl", "");
    const auto running = here.start({"run", "job.yaml", "--fresh", "--set=last.where=" + name + " > 0"});
    running->wait_for_text("started");
    here.write("in.jsonl", records);
    EXPECT_TRUE(ended(end_of(*running), 1, {"optional_fields", phrase})) << name;
  }
}

TEST_F(a_job, waits_for_a_rare_field_of_a_followed_file_that_was_empty) {
  is("  in: {type: file_source, path: in.jsonl, follow: true}\n"
     "  last: {type: filter, input: in, where: alarm OR n = 0 OR temp2 > 0}");
  const auto running = here.start({"run", "job.yaml", "--set=out.path=out.jsonl"});
  running->wait_for_text("started");
  here.write("in.jsonl", "{\"temp1\":5}\n" + numbered_events(0, 100));
  here.await_lines("out.jsonl", 1, *running);
  here.must({"sh", "-c", R"(echo '{"alarm":true}' >> in.jsonl)"});
  here.await_lines("out.jsonl", 2, *running);
  running->signal(SIGINT);
  EXPECT_TRUE(ended(end_of(*running), 0));
}

TEST_F(a_job, does_not_resume_with_a_header_in_another_letter_case) {
  here.write("in.csv", "site,CFS\na,1\n");
  here.write("sites.csv", "site,Name\na,Dead Run\n");
  is("  in: {type: file_source, path: in.csv, follow: true}\n"
     "  named: {type: lookup, input: in, table: sites.csv, key: site}\n"
     "  last: {type: filter, input: named, where: site = 'a'}");
  const words to_file{"run", "job.yaml", "--set=out.path=out.jsonl"};
  const auto runs_until = [&](std::uint64_t lines, const words& flags) {
    const auto running = here.start(to_file + flags);
    here.await_lines("out.jsonl", lines, *running);
    running->signal(SIGINT);
    EXPECT_TRUE(ended(end_of(*running), 0));
  };
  runs_until(1, {});
  here.must({"sh", "-c", "echo a,2 >> in.csv"});
  EXPECT_TRUE(ended(here.meander(to_file + words{"--resume", "--set=last.where=name <> ''"}), 2,
                    {"'Name' would become 'name'"}));
  EXPECT_TRUE(
      ended(here.meander(to_file + words{"--resume", "--set=named.key=cfs", "--set=named.table_key=site"}), 1,
            {"keep to 'CFS'"}));
  runs_until(2, {"--resume", "--set=last.where=Name <> '' AND CFS > 0"});
  EXPECT_EQ(here.read("out.jsonl"), R"({"site":"a","CFS":1,"Name":"Dead Run"}
{"site":"a","CFS":2,"Name":"Dead Run"}
)");
}

TEST_F(a_job, fails_for_keys_of_unlike_types_that_go_to_different_tasks) {
  here.write("in1.jsonl", "{\"site\":1}\n");
  here.write("in2.jsonl", "{\"site\":\"1\"}\n");
  is("  in: {type: file_source, path: 'in*.jsonl'}\n"
     "  last: {type: aggregate, input: in, key: site, window: all, compute: {n: count(*)}, tasks: 16}");
  EXPECT_TRUE(ended(run(), 1, {"unlike types"}));
}

TEST(a_resumed_job, is_refused_for_a_misspelt_field_in_its_edit) {
  process_cluster cluster({.nodes = {"a"}});
  const std::string job = R"(
job: j
components:
  in:   {type: file_source, path: in.jsonl, follow: true}
  some: {type: filter, input: in, where: cfs > 1}
  out:  {type: file_sink, input: some, path: out.jsonl}
)";
  cluster.write("in.jsonl", "{\"cfs\":5}\n");
  cluster.write("edited.yaml", job);
  cluster.submit("j", job);
  await("a line", [&] { return cluster.lines("out.jsonl") == 1; });
  ASSERT_TRUE(ended(cluster.client({"stop", "j"}), 0));
  EXPECT_TRUE(ended(cluster.client({"submit", "edited.yaml", "--resume", "--set=some.where=csf > 1"}), 2,
                    {"did you mean 'cfs'"}));
}

TEST_F(a_job, may_use_a_field_that_is_rare_or_declared) {
  here.write("a.jsonl", numbered_events(0, 10'000));
  here.write("b.jsonl", numbered_events(0, 10'000) + "{\"alarm\":{\"level\":2}}\n");
  is("  in: {type: file_source, path: '*.jsonl'}\n  last: {type: filter, input: in, where: alarm.level > 1}");
  EXPECT_EQ(printed(), "{\"alarm\":{\"level\":2}}\n");
  EXPECT_EQ(pipe("a.jsonl b.jsonl").output, "{\"alarm\":{\"level\":2}}\n");

  EXPECT_TRUE(ended(run({"--set=in.path=a.jsonl"}), 2, {"'alarm'"}));
  EXPECT_EQ(printed({"--set=in.path=a.jsonl", "--set=in.optional_fields=[alarm]"}), "");
  EXPECT_TRUE(ended(check({"--set=in.path=a.jsonl", "--set=in.types={alarm: text}"}), 2, {"'alarm'"}));
  here.write("a.jsonl", "");
  EXPECT_EQ(printed({"--set=in.path=a.jsonl"}), "");
}

TEST_F(a_job, fails_for_a_field_that_standard_input_never_had) {
  here.write("in.jsonl", "{\"site\":\"a\",\"cfs\":2000}\n");
  here.write("in.csv", "site,cfs\na,2000\n");
  is("  in: {type: file_source}\n  last: {type: filter, input: in, where: csf > 1000}");
  for (const char* file : {"in.jsonl", "in.csv"}) {
    EXPECT_TRUE(ended(pipe(file), 1, {"'csf'", "did you mean 'cfs'"})) << file;
    EXPECT_TRUE(ended(pipe(file, {"--set=in.optional_fields=csf"}), 0)) << file;
  }
}

TEST_F(a_job, fails_for_a_wrong_name_after_standard_input_meets_a_file) {
  here.write("in.jsonl", "{\"site\":\"a\",\"cfs\":2000,\"t\":1}\n");
  here.write("sites.csv", "site,name,t\na,Dead Run,1\n");
  for (const std::string meeting : {"type: lookup, input: in, table: sites.csv, key: site",
                                    "type: join, input: [in, sites], key: site, within: 1s",
                                    "type: filter, input: [in, sites], where: 'true'"}) {
    is("  in: {type: file_source, time: t, time_format: '%Q'}\n"
       "  sites: {type: file_source, path: sites.csv, time: t, time_format: '%Q'}\n  met: {" +
       meeting + "}\n  last: {type: filter, input: met, where: cfs > 0 OR name <> ''}");
    EXPECT_TRUE(ended(pipe("in.jsonl"), 0)) << meeting;
    EXPECT_TRUE(ended(pipe("in.jsonl", {"--set=last.where=nmae <> ''"}), 1, {"did you mean 'name'"}))
        << meeting;
    EXPECT_TRUE(ended(pipe("in.jsonl", {"--set=last.where=csf > 0"}), 1, {"did you mean 'cfs'"})) << meeting;
  }
}

TEST(a_change, to_a_job_whose_followed_file_is_still_empty_is_held_against_what_comes) {
  process_cluster cluster({.nodes = {"a"}});
  cluster.write("in.jsonl", "");
  for (const auto& [job, name] : {std::pair("right", "stage"), std::pair("wrong", "stgae")}) {
    cluster.submit(job, fmt::format(R"(
job: {0}
components:
  in:   {{type: file_source, path: in.jsonl, follow: true}}
  some: {{type: filter, input: in, where: csf > 1}}
  out:  {{type: file_sink, input: some, path: {0}.jsonl}}
)",
                                    job));
    cluster.await_state(job, job_state::running);
    EXPECT_TRUE(
        ended(cluster.client({"set", fmt::format("{}/some", job), fmt::format("where={} > 1", name)}), 0));
  }
  cluster.write("in.jsonl", "{\"cfs\":5,\"stage\":2}\n");
  EXPECT_TRUE(mentions(cluster.await_state("wrong", job_state::failed).reason, {"did you mean 'stage'"}));
  await("a line", [&] { return cluster.lines("right.jsonl") == 1; });
  EXPECT_TRUE(ended(cluster.client({"stop", "right"}), 0));
}

TEST_F(a_job, is_held_against_a_followed_file_unless_it_merely_goes_on) {
  is("  in: {type: file_source, path: in.jsonl, follow: true}\n"
     "  last: {type: filter, input: in, where: alarm OR n = 7}");
  const words to_file{"run", "job.yaml", "--set=out.path=out.txt", "--set=out.format=jsonl"};
  EXPECT_TRUE(ended(check(), 0));
  here.write("in.csv", "n,alram\n");
  EXPECT_TRUE(ended(check({"--set=in.path=in.csv"}), 2, {"did you mean 'alram'"}));
  here.write("in.jsonl", "{\"n\":1}\n{\"al");
  EXPECT_TRUE(ended(here.meander(to_file), 2, {"'alarm'", "optional_fields"}));

  here.write("in.jsonl", "{\"n\":1,\"alarm\":true}\n");
  for (const std::uint64_t lines : {1, 2}) {
    const auto running = here.start(to_file);
    here.await_lines("out.txt", lines, *running);
    running->signal(SIGINT);
    EXPECT_TRUE(ended(end_of(*running), 0));
    here.must({"mv", "in.jsonl", "in.jsonl.1"});
    here.write("in.jsonl", "{\"n\":7}\n");
  }
}

TEST_F(a_job, fails_when_a_followed_file_appears_without_a_column_that_it_uses) {
  is("  in: {type: file_source, path: in.csv, follow: true}\n  last: {type: map, input: in, keep: [csf]}");
  const auto running = here.start({"run", "job.yaml"});
  running->wait_for_text("started");
  here.write("in.csv", "site,cfs\na,2000\n");
  EXPECT_TRUE(ended(end_of(*running), 1, {"'csf'", "did you mean 'cfs'"}));
}

TEST_F(a_job, gives_a_header_the_letter_case_that_it_uses) {
  here.write("in.csv", "Site,CFS,Count,Note\na,2000,1,x\nb,5,1,note\na,3000,1,y\n");
  const std::string source = "  in: {type: file_source, path: in.csv}\n";
  is(source + "  last: {type: filter, input: in, where: \"cfs > 2500 AND site <> 'note'\"}");
  EXPECT_EQ(printed(), R"({"site":"a","cfs":3000,"Count":1,"Note":"y"})"
                       "\n");
  EXPECT_EQ(pipe("in.csv").output, printed());

  is(source +
     "  half: {type: map, input: in, fields: {cfs: cfs - 1000}, drop: [note], tasks: 2}\n"
     "  last: {type: aggregate, input: half, key: site, window: all, compute: {v: sum(cfs)}, tasks: 2}");
  EXPECT_EQ(printed({"--set=out.format=csv"}), "site,v\na,3000\nb,-995\n");

  // A name that the job makes is not the header's.
  is(source +
     "  more: {type: map, input: in, fields: {note: CFS}}\n"
     "  last: {type: filter, input: more, where: note = 5}");
  EXPECT_EQ(printed({"--set=out.format=csv"}), "Site,CFS,Count,Note,note\nb,5,1,note,5\n");

  is("  last: {type: file_source, path: in.csv}");
  EXPECT_TRUE(printed({"--set=out.format=csv", "--set=out.columns=[note, count, cfs, site]"})
                  .starts_with("note,count,cfs,site\nx,1,2000,a\n"));

  here.write("in.csv", "CFS,Cfs\n1,2\n");
  is(source + "  last: {type: filter, input: in, where: cfs > 0}");
  EXPECT_TRUE(ended(check(), 2, {"unknown field 'cfs'"}));
}

TEST_F(a_job, takes_a_name_in_any_letter_case_from_the_one_header_that_has_it) {
  here.write("in.csv", "At,SITE,CFS,ID\n2024-05-01T10:00:00Z,a,7,left\n");
  here.write("other.csv", "AT,Site,Name,id\n2024-05-01T10:00:00Z,a,Dead Run,right\n");
  for (const char* meeting :
       {"type: lookup, input: in, table: other.csv", "type: join, input: [in, other], within: 1h"}) {
    is(
        fmt::format("  in: {{type: file_source, path: in.csv, time: at}}\n"
                    "  other: {{type: file_source, path: other.csv, time: at}}\n"
                    "  both: {{{}, key: site}}\n"
                    "  last: {{type: map, input: both, keep: [site, cfs, name, id]}}",
                    meeting));
    EXPECT_EQ(printed({"--set=out.format=csv"}), "site,cfs,name,id\na,7,Dead Run,right\n") << meeting;
  }
}

TEST_F(a_job, does_not_take_a_boolean_key_for_another_than_a_number_unnoticed) {
  here.write("in.jsonl", R"({"k": true})");
  here.write("states.csv", "k,state\n1,on\n0,off\n");
  for (const char* last : {"type: lookup, input: in, table: states.csv",
                           "type: aggregate, input: [in, states], window: all, compute: {n: count(*)}"}) {
    is(
        fmt::format("  in: {{type: file_source, path: in.jsonl}}\n"
                    "  states: {{type: file_source, path: states.csv}}\n"
                    "  unused: {{type: discard, input: states}}\n"
                    "  last: {{{}, key: k}}",
                    last));
    const ending done = run({"--fresh"});
    EXPECT_NE(done.status, 0) << last;
    EXPECT_TRUE(mentions(done.errors, {"true", "`types`"}));
  }
}

TEST_F(a_job, never_takes_years_months_or_seconds_after_a_zero_for_milliseconds) {
  is("  in: {type: file_source, path: in.csv}\n"
     "  last: {type: map, input: in, time: year_month}");
  for (const auto& [cells, format] :
       {std::pair{"2016\n", "%Y"}, {"201601\n", "%Y%m"}, {"0\n1483228800\n", "%s"}}) {
    here.write("in.csv", std::string("year_month\n") + cells);
    EXPECT_TRUE(ended(run({"--fresh"}), 1, {fmt::format("`time_format: \"{}\"`", format)}));
    EXPECT_TRUE(ended(run({"--fresh", fmt::format("--set=last.time_format={}", format)}), 0));
  }
}

TEST_F(a_job, never_takes_days_or_seconds_for_milliseconds_however_they_are_written) {
  std::string days;
  for (int day = 42700; day < 42740; ++day) days += std::to_string(day) + "\n";
  for (const auto& [file, content, cause] :
       std::vector<std::array<std::string, 3>>{{"in.csv", "at\n42736.5\n42737.5\n", "day counts"},
                                               {"in.csv", "at;n\n42736,5;1\n42737,5;2\n", "day counts"},
                                               {"in.csv", "at\n" + days, "day counts"},
                                               {"in.jsonl", R"({"at":42736})", "day counts"},
                                               {"in.jsonl", R"({"at":"1483228800"})", "%s"},
                                               {"in.csv", "at\n0.0\n0.5\n", "%s"}}) {
    here.write(file, content);
    for (const std::string timed : {"in", "last"}) {
      is("  in: {type: file_source, path: " + file + "}\n  last: {type: map, input: in, fields: {one: 1}}");
      const words flags{"--fresh", "--set=" + timed + ".time=at"};
      const ending done = run(flags);
      EXPECT_FALSE(ended(done, 0)) << content;
      EXPECT_TRUE(mentions(done.errors, {cause})) << content;
      EXPECT_TRUE(ended(run(flags + words{"--set=" + timed + ".time_format=%Q"}), 0)) << content;
    }
  }
}

TEST_F(a_job, is_refused_for_a_type_of_a_field_that_no_json_record_has) {
  here.write("in.jsonl", R"({"site":1421})");
  here.write("sites.csv", "site\n1421\n");
  for (const std::string last :
       {"type: file_source, path: in.jsonl", "type: lookup, input: in, table: in.jsonl, key: site"}) {
    is("  in: {type: file_source, path: sites.csv}\n  last: {" + last + ", types: {stie: text}}" +
       "\n  rest: {type: discard, input: in}");
    EXPECT_TRUE(ended(check(), 2, {"'stie'", "did you mean 'site'", "optional_fields"})) << last;
    EXPECT_TRUE(ended(check({"--set=last.optional_fields=[stie]"}), 0)) << last;
  }
}

TEST_F(a_job, fails_for_a_type_of_a_field_that_standard_input_never_had) {
  here.write("in.jsonl", "{\"cfs\":\"9\"}\n");
  is("  in: {type: file_source, path: in.jsonl, types: {csf: int}}\n  last: {type: filter, input: in, where: "
     "'true'}");
  EXPECT_TRUE(ended(pipe("in.jsonl"), 1, {"'csf'", "did you mean 'cfs'"}));
  EXPECT_TRUE(ended(pipe("in.jsonl", {"--set=in.optional_fields=[csf]"}), 0));
}

TEST_F(a_job, is_refused_for_a_wrong_name_though_its_first_file_is_empty) {
  here.write("1.jsonl", "");
  here.write("2.jsonl", R"({"site":1})");
  is("  in: {type: file_source, path: '*.jsonl'}\n  last: {type: filter, input: in, where: stie = 1}");
  EXPECT_TRUE(ended(check(), 2, {"did you mean 'site'"}));
}

TEST_F(a_job, is_refused_for_a_wrong_name_in_or_after_a_cycle) {
  here.write("in.csv", "cfs\n8\n");
  is("  in: {type: file_source, path: in.csv}\n"
     "  half: {type: map, input: [in, again], fields: {cfs: cfs / 2, before: 'coalesce(turns, 0)'}}\n"
     "  more: {type: filter, input: half, where: cfs > 1}\n"
     "  again: {type: map, input: more, fields: {turns: before + 1}}\n"
     "  last: {type: filter, input: half, where: cfs = 1}");
  EXPECT_TRUE(mentions(printed(), {R"("turns":2)"}));
  for (const std::string wrong : {"--set=last.where=csf = 1", "--set=more.where=csf > 1"})
    EXPECT_TRUE(ended(check({wrong}), 2, {"did you mean 'cfs'"})) << wrong;
}

TEST_F(a_job, judges_a_times_unit_by_its_own_field_over_all_files) {
  here.write("1.jsonl", R"({"request":{"updated":0.25},"updated":0})");
  here.write("2.jsonl", R"({"updated":10003})");
  is("  last: {type: file_source, path: '*.jsonl', time: updated}");
  EXPECT_EQ(count_lines(printed()), 2U);
}

TEST_F(a_job, is_refused_for_keys_of_unlike_types_whatever_its_tasks) {
  here.write("orders.csv", "at,zip\n2024-05-01T10:00:00Z,10115\n2024-05-01T10:01:00Z,01067\n");
  here.write("vans.csv", "at,zip\n2024-05-01T10:10:00Z,10115\n");
  for (const char* last :
       {"type: join, within: 1h", "type: aggregate, window: all, compute: {n: count(*)}"}) {
    is(
        fmt::format("  orders: {{type: file_source, path: orders.csv, time: at}}\n"
                    "  vans: {{type: file_source, path: vans.csv, time: at}}\n"
                    "  some: {{type: map, input: vans, fields: {{one: 1}}}}\n"
                    "  last: {{{}, input: [orders, some], key: zip, tasks: 64}}",
                    last));
    EXPECT_TRUE(ended(check(), 2, {"job.yaml:6", "the text '10115'", "the number 10115", "`types`"})) << last;
    EXPECT_TRUE(ended(check({"--set=last.mixed_keys=true"}), 0));
    EXPECT_TRUE(
        mentions(printed({"--set=vans.types={zip: text}", "--set=last.tasks=2"}), {R"("zip":"10115")"}));
  }
}

}  // namespace
}  // namespace meander
