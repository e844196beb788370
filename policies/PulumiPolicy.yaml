description: Refuses changes that would break a Baton cluster
runtime:
  name: nodejs
  options:
    typescript: false
