def guidance(request):
    return {}
