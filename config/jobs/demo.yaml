# 100 days of made-up readings from 50 river gauges, one every 15 minutes.
# For each gauge and hour: how many readings were high, and the peak.
job: demo
checkpoint_interval: 500ms
components:
  gauges:
    type: generate
    count: 480_000
    rate: 40_000  # Slowed to twelve seconds, to leave time for the tour.
    fields:
      site: "concat('gauge-', lpad(n % 50, 2, '0'))"
      at: "parse_time('2017-01-01') + (n - n % 50) * 18000"
      cfs: "hash(n) % 40 * (hash(n + 1) % 100)"
    time: at
  high: {type: filter, input: gauges, where: "cfs > 1000"}
  hourly:
    type: aggregate
    input: high
    key: site
    window: {size: 1h}
    compute: {readings: "count(*)", peak: "max(cfs)"}
    tasks: 2
  out: {type: file_sink, input: hourly, path: hourly.jsonl}
