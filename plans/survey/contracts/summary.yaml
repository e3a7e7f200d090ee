sections: [Summary, Modules]
links: [review]
