# The peer for the reports: grf's estimands and best linear projection, with its defaults.
# Usage: Rscript grf_reports.R TABLE.csv TREATMENT OUTCOME A,B,C. Prints {name: [estimate, error]}.
arguments <- commandArgs(trailingOnly = TRUE)
library(grf)
table <- read.csv(arguments[1])
table <- table[!is.na(table[[arguments[3]]]), ]
covariates <- as.matrix(table[strsplit(arguments[4], ",")[[1]]])
forest <- causal_forest(covariates, table[[arguments[3]]], table[[arguments[2]]], seed = 1)
targets <- c(ate = "all", att = "treated", atc = "control", overlap = "overlap")
figures <- t(sapply(targets, function(target) average_treatment_effect(forest, target)))
figures <- rbind(figures, best_linear_projection(forest, covariates)[, 1:2])
entries <- sprintf('"%s": [%.10g, %.10g]', tolower(rownames(figures)), figures[, 1], figures[, 2])
cat("{", paste(entries, collapse = ", "), "}\n")
