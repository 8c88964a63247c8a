# In the C locale a name with an umlaut in a script does not match the same name in the data, and R says
# nothing. Only the reading of characters is changed: sorting and formats stay as the user has them.
if (Sys.getlocale("LC_CTYPE") %in% c("C", "POSIX")) {
  Find(function(name) nzchar(suppressWarnings(Sys.setlocale("LC_CTYPE", name))), c("C.UTF-8", "en_US.UTF-8", ".UTF-8"))
}
