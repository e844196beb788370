name: production
runtime: nodejs
