# Counts the branches that one call of a user's function runs.

# Evaluates the job's call with probes. Code without a branch to count is not run at all.
eval_counting <- function(job) {
  plan <- new_plan(c(script$file, script$sources))
  call <- without_jit(probed_call(job, plan))
  job$branches <- plan$numbers
  start_count()
  roles <- vapply(branches$rows[plan$numbers], `[[`, "", "role")
  if (any(roles != "skipped")) with_swaps(plan$swaps, eval(call, job$scope))
}

# Plans for the user's functions that the call can reach, and for a package's function that it is about.
probed_call <- function(job, plan) {
  call <- job$call
  reach_names(free_names(as.function(list(call))), globalenv(), plan)
  calls <- calls_in(call)
  named <- calls[heads_of(calls) %in% c("::", ":::")]
  for (callee in c(named, if (is.call(call) && is.name(call[[1]])) call[[1]])) {
    target <- tryCatch(find_function(as.call(list(callee)), job$scope), error = function(condition) NULL)
    if (typeof(target) == "closure") reach_in_package(name_of(callee), topenv(environment(target)), plan)
  }
  if (!job$request$is_call || !may_branch(call)) return(call)
  source <- new_source("the call", strsplit(job$request$text, "\n")[[1]], is_file = FALSE)
  call <- probed_statement(call, source, 1)
  plan$numbers <- union(plan$numbers, source$unit$numbers)
  call
}

count_report <- function(numbers) c(branch_table(numbers), list(ran = branches_run()))
