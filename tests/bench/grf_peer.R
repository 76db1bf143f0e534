# The peer for the default job: grf's causal forest with its defaults, from file to estimate.
# Usage: Rscript grf_peer.R TABLE.csv CORES. Prints JSON.
arguments <- commandArgs(trailingOnly = TRUE)
library(grf)
seconds <- system.time({
  table <- read.csv(arguments[1])
  covariates <- as.matrix(table[grep("^[qmc][0-9]+$", names(table))])
  forest <- causal_forest(covariates, table$y, table$w, num.threads = as.integer(arguments[2]))
  estimate <- average_treatment_effect(forest)[["estimate"]]
})[["elapsed"]]
cat(sprintf('{"version": "%s", "seconds": %f, "estimate": %f}\n', packageVersion("grf"), seconds, estimate))
