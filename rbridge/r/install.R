# Installs packages from the user's repository, or R's first listed mirror.
# Arguments: "own" for this R's own library alone or else "usual", then the packages.
# Exit status: 0 done, 3 the repository cannot be reached.

arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[1] == "own") .libPaths(character(), include.site = FALSE)
repositories <- getOption("repos")
repositories[repositories == "@CRAN@"] <- utils::getCRANmirrors(local.only = TRUE)$URL[1]

offered <- tryCatch(suppressWarnings(utils::available.packages(repos = repositories)), error = function(e) NULL)
if (NROW(offered) == 0) quit(status = 3)

library_folder <- .libPaths()[1]
if (file.access(library_folder, 2) != 0) {
  library_folder <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
  dir.create(library_folder, recursive = TRUE, showWarnings = FALSE)
}
utils::install.packages(
  arguments[-1], lib = library_folder, repos = repositories,
  Ncpus = max(1, parallel::detectCores(), na.rm = TRUE)
)
