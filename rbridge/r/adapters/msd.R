rmsd <- list(
  packages = "RMSD",
  bind = function(inputs) list(RMSD = once("RMSD", watching_eigen(RMSD::RMSD))),
  call = quote(RMSD(x, nb = bases, pt = level)),
  answer = function(fit, inputs) {
    n <- nrow(inputs$x)
    p <- ncol(inputs$x)
    list(
      weights = fit$wt, location = fit$u, scatter = fit$V, squared_distances = fit$mah,
      cutoff = fit$cf * (n^2 - 1) * p / (n * (n - p)), outliers = fit$ot == 2
    )
  }
)

# The original function has no licence, so it is read from the user's own copy.
original <- list(
  defaults = list(level = 0.999),
  bind = function(inputs) list(msd = once(inputs$source, get("msd", sourced(inputs$source), inherits = FALSE))),
  call = quote(msd(x, nb = bases, tm = weighting)),
  answer = function(fit, inputs) c(
    list(
      initial_weights = fit$bwt, initial_location = fit$u1, initial_scatter = fit$V1,
      eigenvectors = fit$eg$vectors, weights = fit$wts2, location = fit$u2, scatter = fit$V2
    ),
    f_rule(inputs$x, fit$u2, fit$V2, inputs$level)
  )
)
