# Invented patients with tied times and a competing event, and what R gives for them.
# R 4.5, survival 3.8, riskRegression 2026.03.11. Run in this folder: Rscript make.R
library(survival); library(riskRegression); library(prodlim)
set.seed(1); n <- 400; h <- 12
d <- data.frame(x = round(rnorm(n), 2), z = rbinom(n, 1, 0.4))
times <- cbind(runif(n, 0, 30), rexp(n, 0.04 * exp(0.9 * d$x + 0.5 * d$z)), rexp(n, 0.02 * exp(-0.4 * d$x)))
d$time <- ceiling(2 * apply(times, 1, min)) / 2 - 0.25
d$cause <- apply(times, 1, which.min) - 1
d$first <- round(plogis(-0.6 + d$x + 0.5 * d$z), 2)
d$second <- round(plogis(-1 + 0.6 * d$x + rnorm(n, 0, 0.6)), 2)
write.csv(d, "input.csv", row.names = FALSE)

s <- Score(list(first = d$first, second = d$second), Hist(time, cause) ~ 1, d, times = h, cause = 1, null.model = FALSE)
aj <- summary(survfit(Surv(time, factor(cause)) ~ 1, d), times = h)
uno <- concordance(Surv(time, cause == 1) ~ first, d, timewt = "n/G2", ymax = h, reverse = TRUE)
cox <- coxph(Surv(time, cause == 1) ~ x + z, d, ties = "breslow")
found <- c(
  auc = s$AUC$score$AUC[1], auc_se = s$AUC$score$se[1],
  auc_gain = -s$AUC$contrasts$delta.AUC, auc_gain_se = s$AUC$contrasts$se,
  brier = s$Brier$score$Brier[1], brier_se = s$Brier$score$se[1],
  brier_gain = -s$Brier$contrasts$delta.Brier, brier_gain_se = s$Brier$contrasts$se,
  incidence = aj$pstate[2], incidence_se = aj$std.err[2],
  uno = uno$concordance, uno_se = sqrt(uno$var),
  cox_x = coef(cox)[[1]], cox_z = coef(cox)[[2]],
  ratio = 2 * diff(coxph(Surv(time, cause == 1) ~ x, d, ties = "breslow")$loglik),
  risk = predictRisk(CSC(Hist(time, cause) ~ x + z, d, ties = "breslow"), d[1:3, ], times = h, cause = 1)
)
write.csv(data.frame(value = found), "expected.csv")
