# Scrapes a Dask scheduler's dashboard port, where sweeps report. Change the target to your scheduler's.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: dask-scheduler
    static_configs:
      - targets: ["127.0.0.1:8787"]
