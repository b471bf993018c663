apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    example.com/platform: standard
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: app
        image: example.com/web:1.4
