# For each river gauge and week: the days of high flow, and the peak.
#
# The input is CSV with the columns site, date and discharge_cfs. To use another file:
#
#   meander run config/jobs/rivers.yaml --set gauges.path=$PWD/gauges.csv --set out.path=$PWD/weekly.jsonl
job: rivers
checkpoint_interval: 1s
components:
  gauges: {type: file_source, path: gauges.csv, time: date}
  high:   {type: filter, input: gauges, where: "discharge_cfs > 1000"}
  weekly:
    type: aggregate
    input: high
    key: site
    window: {size: 7d}
    compute: {days: "count(*)", peak: "max(discharge_cfs)"}
    tasks: 2
  out:    {type: file_sink, input: weekly, path: weekly.jsonl}
policies:
  - {type: autoscale, component: weekly, max_tasks: 4}
