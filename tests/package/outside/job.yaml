job: squares
components:
  numbers: {type: generate, count: 4, fields: {n: n}}
  squared: {type: square, input: numbers}
  out:     {type: file_sink, input: squared, path: squares.csv}
policies: [{type: never_alone}]
