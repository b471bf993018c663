//! The image and the chart with running pods. `make e2e` runs these one at a time, since each installs the chart.

mod cluster;
mod data;
mod examples;
mod install;
mod jobs;
mod minio;
mod obstacles;
mod programs;
mod registry;
mod rollout;
mod volumes;
