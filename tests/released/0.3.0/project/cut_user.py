from cut import save

ONE = save()
